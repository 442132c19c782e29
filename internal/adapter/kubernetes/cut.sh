#!/bin/sh
# Takes down every link of the pod but loopback, and then reads the links back
# from the kernel. No later container has the capability to bring one up.
set -eu

links_up() { ip -o link show | awk -F': ' '$3 ~ /^<([^>]*,)?UP[,>]/ { sub(/@.*/, "", $2); print $2 }'; }

for link in $(links_up); do
	[ "$link" = lo ] || ip link set "$link" down
done

# Loopback has to be there, so a listing that does not work cannot pass.
left=$(links_up | xargs)
if [ "$left" != lo ]; then
	echo "only lo should be up, but these links are: ${left:-none that could be read}"
	exit 1
fi
