CREATE SCHEMA seeded;
CREATE TABLE seeded.customers (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    email text NOT NULL UNIQUE,
    joined timestamptz NOT NULL
);
CREATE TABLE seeded.orders (
    id bigint PRIMARY KEY,
    customer_id bigint NOT NULL REFERENCES seeded.customers,
    placed timestamptz NOT NULL,
    status text NOT NULL,
    total numeric(10, 2) NOT NULL
);
