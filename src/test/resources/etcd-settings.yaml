# The forms that a file for etcd holds: empty values, sections, lists and numbers of nanoseconds.
name: 'north'
data-dir:
wal-dir: ""
discovery: ~
discovery-srv: null
initial-cluster: >
  north=https://127.0.0.1:7001,
  south=https://127.0.0.1:7002
listen-peer-urls: https://127.0.0.1:7001
heartbeat-interval: 50
max-wals: 9
proxy: off
tls-max-version: TLS1.2
client-crl-file: /pki/clients.crl
peer-crl-file: /pki/peers.crl
enable-pprof: true
log-outputs: [stderr]
auto-compaction-retention: "2"
grpc-keepalive-interval: 90000000000
grpc-keepalive-timeout: 15s
experimental-watch-progress-notify-interval: 5000000000
experimental-snapshot-catch-up-entries: 77
feature-gates: InitialCorruptCheck=true
cipher-suites:
  - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
socket-options:
  reuse-address: true
client-transport-security: &tls
  cert-file: /pki/server.crt
  key-file: /pki/server.key
  trusted-ca-file: /pki/ca.crt
  client-cert-auth: True
  allowed-cn: []
  allowed-hostname: [shop_store, 10.0.0.1]
peer-transport-security:
  <<: *tls
  cert-file: /pki/peer.crt
  key-file: /pki/peer.key
  client-cert-file: /pki/dial.crt
  allowed-cn: [north, south]
  allowed-hostname:
