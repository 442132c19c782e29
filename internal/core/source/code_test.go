package source_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/source"
)

func TestOnlyTheNamesOfSourceCodeAreCode(t *testing.T) {
	const code = `a.py a.go src/a.js a.jsx a.mjs a.ts a.tsx a.rs A.java a.kt a.rb a.php a.c a.h ` +
		`a.cpp a.cs a.swift a.scala
		a.sh a.lua a.ex a.dart a.vue a.css a.tf a.m a.pl a.r A.PY Dockerfile docker/Makefile`
	const other = `customers.csv customers.CSV a.tsv a.json a.jsonl a.xml a.yml a.toml a.txt a.md ` +
		`a.log dump.sql dump.pgsql
		a.db a.sqlite a.xlsx a.pdf a.html a.ipynb a.eml a.vcf a.har a.pem a.key a.ini a.conf a.dat a.out a.bak a.py.bak
		prod.tfvars a.tfstate .env .envrc .bash_history .zsh .pgpass notes code.py/data`
	for file := range strings.FieldsSeq(code) {
		assert.True(t, source.IsCode(file), file)
	}
	for file := range strings.FieldsSeq(other) {
		assert.False(t, source.IsCode(file), file)
	}
}
