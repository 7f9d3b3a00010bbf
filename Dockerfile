# An image with the `spillway` binary, for `spillway k8s`:  docker build --tag spillway .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked \
    && install --strip target/release/spillway /usr/local/bin/spillway

# The same Debian release, so that the shared libraries match.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libgcc-s1 libssl3 tzdata zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 spillway \
    && useradd --uid 65532 --gid 65532 --no-log-init --create-home spillway \
    && install --directory --owner 65532 --group 65532 /spillway/data
COPY --from=build /usr/local/bin/spillway /usr/local/bin/spillway
USER 65532:65532
WORKDIR /spillway/data
ENTRYPOINT ["spillway"]
CMD ["--help"]
