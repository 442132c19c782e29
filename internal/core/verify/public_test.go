package verify

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

func TestAnyoneIsToldOnlyTheKindOfAFailure(t *testing.T) {
	hostError := errors.New("dial unix /run/engine.sock")
	for want, verdict := range map[string]*pb.Verdict{
		"The sandbox failed.":                Failure(fault.Describe(sandboxFailed, hostError)),
		"Something went wrong inside Assay.": Failure(hostError),
		"The lock file is broken.":           Failure(cannotRun(errors.New("the lock file is broken"))),
		"The operator can look up why.":      {Detail: hostError.Error()},
		"1 failure.":                         {Outcome: pb.Outcome_OUTCOME_FAILED, Detail: "1 failure."},
	} {
		assert.Equal(t, want, Elaboration(ForPublic(verdict)))
	}
}

func TestAPostedLogNamesNoHostOfTheOperators(t *testing.T) {
	verifier := New(
		nil, Options{InstallEnv: map[string]string{"PIP_INDEX_URL": "https://packages.corp.example:8443/simple"}},
	)
	const log = "Looking in indexes: https://packages.corp.example:8443/simple"
	assert.Equal(
		t, "Looking in indexes: https://[REDACTED]:8443/simple",
		verifier.newJob(Request{Posted: true}).secrets.cleanLog(log),
	)
	assert.Equal(t, log, verifier.newJob(Request{}).secrets.cleanLog(log))
}
