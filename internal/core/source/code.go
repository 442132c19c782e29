package source

import (
	"path"
	"slices"
	"strings"
)

// These lists replace Linguist's, which include .bash_history, .tfvars, and
// hundreds of rare extensions, such as .com and .sig, that data files have too.
var (
	codeExtensions = strings.Fields(`
		.py .pyi .pyx .go .rs .java .kt .kts .scala .groovy .gradle .clj .cljs .cs .fs .vb .swift .m .mm .dart
		.js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro .coffee .elm .css .scss .sass .less
		.c .h .cc .cpp .cxx .hh .hpp .hxx .cu .ino .asm .zig .nim .f90 .pas .ada .adb .cob .sv .vhdl
		.rb .rake .erb .php .pl .pm .lua .r .jl .ex .exs .erl .hrl .hs .ml .mli .lisp .el .rkt .cr .gleam .tcl .sol
		.sh .bash .zsh .fish .ps1 .psm1 .bat .awk .mk .cmake .bzl .nix .tf .bicep .proto .thrift .graphql .glsl .wgsl`)
	codeNames = strings.Fields(`
		dockerfile containerfile makefile gnumakefile cmakelists.txt rakefile jenkinsfile justfile`)
)

// IsCode reports whether a file's name is that of source code.
// One that could as well be data, such as dump.sql, is not.
func IsCode(file string) bool {
	name := strings.ToLower(path.Base(file))
	extension := path.Ext(name)
	return slices.Contains(codeNames, name) || extension != name && slices.Contains(codeExtensions, extension)
}
