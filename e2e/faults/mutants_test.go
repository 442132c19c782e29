package faults

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestTheCheckerCatchesABrokenProduct(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds two more binaries; make e2e runs it")
	}
	for promise, mutation := range map[string][3]string{
		lost:  {"internal/adapter/queue/delivery.go", "defer stopHeartbeat()", "stopHeartbeat(); _ = message.DoubleAck(ctx)"},
		twice: {"services/reporter/poster.go", "if *intent == nil {", "if *intent = nil; true {"},
	} {
		t.Run(promise, func(t *testing.T) {
			mutant := stack.Mutant(t, mutation[0], mutation[1], mutation[2])
			s := newStorm(t, tokenDelay, func(s *stack.Stack) { s.AsApp().Program = mutant })
			found := s.blow(squall)
			assert.Contains(t, slices.Collect(maps.Keys(found)), promise)
		})
	}
}

// A push gets the verdict of the head before it, under its own name. Both heads pass, so only the witness can tell.
// The story is fixed, because in a storm it is chance whether the head that is tested first passes.
func TestTheCheckerCatchesABorrowedVerdict(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds another binary; make e2e runs it")
	}
	mutant := stack.Mutant(
		t, "services/sandbox/verdict.go", "change.Base, change.Head, change.Absent", "change.Base, change.Absent",
	)
	s := newStorm(t, tokenDelay, func(s *stack.Stack) { s.AsApp().Program = mutant })
	people := s.gatherPeople(weather{repositories: 1, allPass: true})

	s.send(people.act()) // The first act opens a pull request.
	s.calm(people)
	require.Empty(t, check(people))

	opened := people.pulls[0]
	people.change(opened, func(files githubtest.Files) { opened.Push(files) })
	s.send(opened.Event("synchronize"))
	s.calm(people)
	assert.Equal(t, []string{untested}, slices.Collect(maps.Keys(check(people))))
}
