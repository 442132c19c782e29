package syntax

/*
#include <stdint.h>
#include <string.h>

typedef unsigned (*serializer)(void *scanner, char *buffer);

// The layout of a grammar in version 14 of tree-sitter's ABI, as far as it matters here.
typedef struct {
	uint32_t version, counts[8];
	uint16_t alias_length;
	void *tables[15];
	uint16_t keyword_token;
	void *scanner_parts[5];
	serializer serialize;
	void *rest[2];
} grammar;

static serializer originals[2];
static grammar copies[2];

static unsigned bounded(serializer original, void *scanner, char *buffer) {
	char roomy[2048];
	unsigned length = original(scanner, roomy);
	if (length > 255) return 0;
	memcpy(buffer, roomy, length);
	return length;
}

static unsigned bounded0(void *scanner, char *buffer) { return bounded(originals[0], scanner, buffer); }
static unsigned bounded1(void *scanner, char *buffer) { return bounded(originals[1], scanner, buffer); }

static void *guard(int slot, void *original) {
	if (((grammar *)original)->version != 14) return original;
	copies[slot] = *(grammar *)original;
	originals[slot] = copies[slot].serialize;
	copies[slot].serialize = slot ? bounded1 : bounded0;
	return &copies[slot];
}
*/
import "C"

import (
	"reflect"
	"sync"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/kotlin"
	"github.com/smacker/go-tree-sitter/ruby"
)

// These two grammars' scanners abort the process once their state grows large: Kotlin's at 512
// nested strings, Ruby's at a heredoc name of 256 bytes. Their copies forget such a state instead,
// which the parser then sees as a syntax error.
var (
	guardedKotlin = guarded(0, kotlin.GetLanguage)
	guardedRuby   = guarded(1, ruby.GetLanguage)
)

func guarded(slot C.int, original func() *sitter.Language) func() *sitter.Language {
	return sync.OnceValue(func() *sitter.Language {
		// The binding has no accessor for the pointer that a Language wraps.
		grammar := reflect.ValueOf(original()).Elem().Field(0).UnsafePointer()
		return sitter.NewLanguage(C.guard(slot, grammar))
	})
}
