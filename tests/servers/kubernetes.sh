# Kubernetes' API server and Job controller, with etcd. There is no node, so no pod ever starts.
# The address holds an administrator's token, and names the server's certificate.
port=16443
home=$cache/kubernetes-1.34.3

install_server() { from_conda "$home" kubernetes-server=1.34.3 etcd=3.4.16 openssl=3; }

start_server() {
    local etcd=http://127.0.0.1:$((port + 1)) peers=http://127.0.0.1:$((port + 2)) token
    if [[ ! -e token ]]; then
        (umask 077 && "$home/bin/openssl" rand -hex 16 >token && "$home/bin/openssl" genrsa -out accounts.key 2048)
    fi
    token=$(<token)
    (umask 077 && echo "$token,admin,admin,system:masters" >tokens.csv && cat >kubeconfig) <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$port", certificate-authority: certs/apiserver.crt}}]
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
END
    spawn etcd "$home/bin/etcd" --data-dir "$run/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
        --listen-peer-urls "$peers" --initial-advertise-peer-urls "$peers" --initial-cluster "default=$peers"
    await listening $((port + 1))
    spawn apiserver "$home/bin/kube-apiserver" --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" \
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
        --cert-dir "$run/certs" --token-auth-file tokens.csv --authorization-mode RBAC \
        --service-account-issuer test --service-account-key-file accounts.key \
        --service-account-signing-key-file accounts.key "${extra_args[@]}"
    await curl --fail --noproxy '*' --cacert certs/apiserver.crt --oauth2-bearer "$token" "https://127.0.0.1:$port/readyz"
    spawn controllers "$home/bin/kube-controller-manager" --kubeconfig kubeconfig --secure-port 0 \
        --leader-elect=false --controllers job,serviceaccount
}

address() { echo "https://$(<"$run/token")@127.0.0.1:$port?ca=$run/certs/apiserver.crt"; }
