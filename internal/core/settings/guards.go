package settings

import (
	"reflect"
	"slices"
	"strings"
)

// guardsAreReadable reports whether a file's mistakes all lie away from the keys that limit what is sent.
func guardsAreReadable(problems []Problem) bool {
	// With this many, there may be more that were not listed.
	return len(problems) < maxProblems && !slices.ContainsFunc(problems, mayHideGuard)
}

// mayHideGuard is false only for a mistake that plainly concerns a key which guards nothing.
func mayHideGuard(problem Problem) bool {
	path := strings.FieldsFunc(strings.ToLower(problem.Key), func(r rune) bool { return r == '.' || r == '[' })
	if len(path) < 2 {
		return true
	}
	for _, section := range fields(reflect.TypeFor[Repository]()) {
		if section.name != path[0] {
			continue
		}
		near := slices.DeleteFunc(fields(section.typ), func(f field) bool { return distance(path[1], f.name) > typo })
		// A guard that is indented too far ends up under another key.
		return len(near) == 0 || slices.ContainsFunc(near, isGuard) || slices.ContainsFunc(path[2:], namesGuard)
	}
	return true
}

func isGuard(f field) bool { return f.guards }

func namesGuard(name string) bool {
	for _, section := range fields(reflect.TypeFor[Repository]()) {
		guards := slices.DeleteFunc(fields(section.typ), func(f field) bool { return !f.guards })
		if len(guards) > 0 && name == section.name ||
			slices.ContainsFunc(guards, func(f field) bool { return f.name == name }) {
			return true
		}
	}
	return false
}

// withGuardsOf copies the guards of a broken file into good settings, because they are what its author wants now.
func withGuardsOf(good, broken Repository) Repository {
	into, from := reflect.ValueOf(&good).Elem(), reflect.ValueOf(broken)
	for s, section := range fields(into.Type()) {
		for i, f := range fields(section.typ) {
			if f.guards {
				into.Field(s).Field(i).Set(from.Field(s).Field(i))
			}
		}
	}
	return good
}
