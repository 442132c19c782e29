package fence

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// A route opens every port of its address. Only a routing rule can tell ports apart, and BusyBox's ip cannot
// write one that does. So the guard gets a tiny program, built here, that does what these commands of iproute2 would:
//
//	ip rule add ipproto tcp dport 53 table 53
//	ip rule add ipproto udp dport 53 table 53

// table holds the routes that only traffic to port 53 may take.
const table = 53

// rule returns the netlink request that adds one routing rule.
// linux/fib_rules.h describes the format.
func rule(protocol byte) []byte {
	return []byte{
		44, 0, 0, 0, // the request's length
		32, 0, 0x01, 0x04, // RTM_NEWRULE, with NLM_F_REQUEST and NLM_F_CREATE
		0, 0, 0, 0, 0, 0, 0, 0, // no sequence number and no sender
		2, 0, 0, 0, // AF_INET, from and to any address
		table, 0, 0, 1, 0, 0, 0, 0, // FR_ACT_TO_TBL, with no flags
		5, 0, 22, 0, protocol, 0, 0, 0, // FRA_IP_PROTO
		8, 0, 24, 0, 53, 0, 53, 0, // FRA_DPORT_RANGE
	}
}

// processor holds the machine code that sends the requests, which are the 88
// bytes at address 0x400078. The code checks no errors, because the script
// reads the rules back.
type processor struct {
	machine elf.Machine
	code    []byte
}

var amd64 = processor{elf.EM_X86_64, []byte{
	// socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)
	0xb8, 0x29, 0x00, 0x00, 0x00, // mov eax, 41
	0xbf, 0x10, 0x00, 0x00, 0x00, // mov edi, 16
	0xbe, 0x03, 0x00, 0x00, 0x00, // mov esi, 3
	0x31, 0xd2, // xor edx, edx
	0x0f, 0x05, // syscall
	// write(socket, requests, 88)
	0x89, 0xc7, // mov edi, eax
	0xb8, 0x01, 0x00, 0x00, 0x00, // mov eax, 1
	0xbe, 0x78, 0x00, 0x40, 0x00, // mov esi, 0x400078
	0xba, 0x58, 0x00, 0x00, 0x00, // mov edx, 88
	0x0f, 0x05, // syscall
	// exit(0)
	0xb8, 0x3c, 0x00, 0x00, 0x00, // mov eax, 60
	0x31, 0xff, // xor edi, edi
	0x0f, 0x05, // syscall
}}

var arm64 = processor{elf.EM_AARCH64, []byte{
	// socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)
	0xc8, 0x18, 0x80, 0xd2, // mov x8, #198
	0x00, 0x02, 0x80, 0xd2, // mov x0, #16
	0x61, 0x00, 0x80, 0xd2, // mov x1, #3
	0x02, 0x00, 0x80, 0xd2, // mov x2, #0
	0x01, 0x00, 0x00, 0xd4, // svc #0
	// write(socket, requests, 88)
	0x08, 0x08, 0x80, 0xd2, // mov x8, #64
	0x01, 0x08, 0xa0, 0xd2, // mov x1, #0x400000
	0x21, 0xe0, 0x01, 0x91, // add x1, x1, #0x78
	0x02, 0x0b, 0x80, 0xd2, // mov x2, #88
	0x01, 0x00, 0x00, 0xd4, // svc #0
	// exit(0)
	0xa8, 0x0b, 0x80, 0xd2, // mov x8, #93
	0x00, 0x00, 0x80, 0xd2, // mov x0, #0
	0x01, 0x00, 0x00, 0xd4, // svc #0
}}

// program returns a Linux executable: two headers, the requests, and the
// machine code.
func program(p processor) []byte {
	const (
		tcp, udp                = 6, 17
		loadAddress             = 0x400000
		headerSize, segmentSize = 64, 56
	)
	requests := slices.Concat(rule(tcp), rule(udp))
	codeOffset := uint64(headerSize + segmentSize + len(requests))
	size := codeOffset + uint64(len(p.code))
	headers := struct {
		File    elf.Header64
		Segment elf.Prog64
	}{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{
				0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT),
			},
			Type: uint16(elf.ET_EXEC), Machine: uint16(p.machine), Version: uint32(elf.EV_CURRENT),
			Entry: loadAddress + codeOffset, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
		},
		elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X),
			Vaddr: loadAddress, Filesz: size, Memsz: size, Align: 1 << 16,
		},
	}
	file, _ := binary.Append(nil, binary.LittleEndian, headers) // It fails only for a type with no fixed size.
	return slices.Concat(file, requests, p.code)
}
