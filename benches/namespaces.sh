#!/usr/bin/env bash
# namespaces.sh SPAM DELAY JITTER LOSS
#
# Two hosts share the pendulum by TLS, in network namespaces of their own. The link between them delays each frame by
# DELAY ± JITTER milliseconds, and loses LOSS percent, each way. It needs root, iproute2, ping, vde-switch and vde-wirefilter.
set -euo pipefail
spam=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
folder=$(mktemp -d)
space=spam-$$

clean() {
  for name in a b wire; do
    ip netns pids "$space-$name" | xargs -r kill
    ip netns delete "$space-$name"
  done
  rm -r "$folder"
}
trap clean EXIT
inside() { ip netns exec "$space-$1" "${@:2}"; }
cd "$folder"

ip netns add "$space-wire"
for host in a:1 b:2; do
  name=${host%:*}
  ip netns add "$space-$name"
  inside wire ip link add "to-$name" up type veth peer name eth netns "$space-$name"
  inside wire ip link add "bridge-$name" up type bridge
  inside wire ip tuntap add "tap-$name" mode tap
  for port in to tap; do inside wire ip link set "$port-$name" up master "bridge-$name"; done
  inside "$name" ip address add "10.77.0.${host#*:}/24" dev eth
  inside "$name" ip link set eth up
  "$root/examples/zenoh/certificates.sh" . "$name" 10.77.0.1
done
inside wire vde_switch --daemon --hub --tap tap-a --sock "$folder/switch" < /dev/null > log 2>&1
inside wire setsid -f sh -c "sleep infinity | wirefilter -v $folder/switch:tap://tap-b -d $2+$3 -l $4" < /dev/null >> log 2>&1
sleep 1
inside b ping -q -c 200 -i 0.02 10.77.0.1 | tail -n 2

run() {
  cat > "$1.ron" << END
Scene(
    clock: (stop: 6, step: 0.01),
    agents: {
        "net": Zenoh($2: ["tls/10.77.0.1:7447"], wait_for: 1, tls: (authority: "authority.pem", certificate: "$1.pem", key: "$1.key")),
        "$1": Timewarp(world: "$root/tests/scenes/worlds/pendulum.ron", network: "net"),
        "hand": Keyframes(curve: Step, keys: $4),
    },
    links: [(from: "hand.value", to: "$1.p.$3")],
    record: ["$1.p.angle2", "$1.confirmed_time", "net.clock_offset"],
)
END
  inside "$1" "$spam" run "$1.ron" --out "$1.csv"
}
run a listen torque1 "[(0, 0), (0.5, 3), (1.2, -2), (2.4, 0)]" &
run b connect torque2 "[(0, 0), (0.52, -1), (1.2, 0.8), (2.9, 0)]"
wait $!

# The namespaces have one clock, so the offset that a host finds is its error.
for name in a b; do
  awk -F, -v name="$name" 'NR > 1 { lag = $1 - $3; sum += lag; if (lag > most) most = lag; angle = $2; offset = $4 }
    END { printf "%s ends at %s; confirmed after %.0f ms on average and %.0f ms at most; clock off by %.1f ms\n",
      name, angle, 1000 * sum / (NR - 1), 1000 * most, 1000 * offset }' "$name.csv"
done
[ "$(tail -n 1 a.csv | cut -d, -f2)" = "$(tail -n 1 b.csv | cut -d, -f2)" ]
