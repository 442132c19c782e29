# shellcheck shell=sh
# shellcheck disable=SC2154 # fence.go sets the table and the programs

refuse_name_servers() {
	echo "a private name server cannot be opened on port 53 alone: $1; set ASSAY_SANDBOX_DNS to a public one"
	exit 1
}

reachable() { ip -4 route get "$1" >/dev/null 2>&1; }

# Sends traffic for port 53, and no other, to a table of its own.
add_port_rules() {
	case $(uname -m) in
	x86_64) program=$program_amd64 ;;
	aarch64) program=$program_arm64 ;;
	*) refuse_name_servers "the processor is neither amd64 nor arm64" ;;
	esac
	# shellcheck disable=SC2059 # the escapes are the content
	printf "$program" >/tmp/add-rules
	chmod +x /tmp/add-rules
	/tmp/add-rules || refuse_name_servers "the guard may not run a program from /tmp"
	[ "$(ip -4 rule show | grep -c "lookup $table")" = 2 ] || refuse_name_servers "the kernel took no routing rules"
}

# open_name_servers GATEWAY LINK opens port 53 of the name servers that the routes have closed.
# It lists them in $opened. The gateway and the clouds' metadata address stay closed altogether.
open_name_servers() {
	opened=
	servers=$(awk -v gateway="$1" \
		'$1 == "nameserver" && $2 !~ /:|^127\./ && $2 != gateway && $2 != "169.254.169.254" { print $2 }' \
		/etc/resolv.conf)
	for server in $servers; do
		if reachable "$server"; then continue; fi
		[ -n "$opened" ] || add_port_rules
		ip route replace "$server" via "$1" dev "$2" onlink table "$table"
		# An older kernel takes the rules, and ignores their ports.
		if reachable "$server"; then refuse_name_servers "that needs Linux 4.17 or later"; fi
		opened="$opened $server"
	done
}
