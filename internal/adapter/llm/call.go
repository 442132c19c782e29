package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/limit"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// quickRetries ride out a blip; a longer outage is the queue's to wait for.
	quickRetries = 2
	// patientRetries, which double from a second, outlast a limit a minute that names no delay.
	patientRetries = 6
	// longPatience outlasts any limit a minute.
	longPatience = 2 * time.Minute
	// maxTries ends a request that is refused again and again while others are answered.
	maxTries = 30
	// A prompt under smallPrompt fits any context, and is not why a call was slow.
	smallPrompt = 12 << 10
)

var (
	errKnownTooLarge = errors.New("it was not sent")
	aboutStreaming   = regexp.MustCompile(`(?i)\bstream(s|ing|ed)?(\b|_)`)
)

// call is the tries of one prompt.
type call struct {
	*question
	request model.Request
	strict  bool
	// counted is the server's count of the prompt, if a refusal gave it.
	counted int64
	// guessed bounds this prompt's tries, whatever is kept for the others.
	guessed guess
	// sent is the form of the last try, and knownContext the context that it was fitted to.
	sent         form
	knownContext int64
	// written is set once the last try's request has gone out whole.
	written atomic.Bool
	// triedOtherWay is set once a refusal has turned streaming on or off.
	triedOtherWay bool
	// doubtsKey is set by a refusal that may be of the key or of this prompt, and checkedKey once that was tested.
	doubtsKey, checkedKey bool
	// failures counts the tries that failed since the server last answered anyone, the last at failedAt.
	failures int
	failedAt time.Time
}

// complete sends a prompt until it is answered, or until no quick cure is left. No try repeats a request that was
// refused for its form or its size.
func (q *question) complete(ctx context.Context, request model.Request, strict bool) (completion, error) {
	c := &call{question: q, request: request, strict: strict}
	if request.TextSize() > smallPrompt {
		q.askedForContext.Do(func() { q.askForContext(ctx) })
	}
	for try := 1; ; try++ {
		turn, err := c.waitForTurn(ctx)
		if err != nil {
			return completion{}, err
		}
		answer, err := c.send(turn)
		switch {
		case err == nil:
			answer.outputBound, answer.knownContext = c.sent.outputTokens, c.knownContext
			return answer, nil
		case ctx.Err() != nil:
			c.countCutOff(err)
			return completion{}, ctx.Err()
		case turn.TimedOut():
			c.countCutOff(err)
			return completion{}, c.timedOut()
		case try == maxTries:
			return completion{}, c.classify(err)
		}
		if err := c.prepareRetry(ctx, turn, err); err != nil {
			return completion{}, err
		}
	}
}

// countCutOff counts a try that was cancelled or timed out, if the provider may still be working on it.
func (c *call) countCutOff(err error) {
	if c.written.Load() && !errors.As(err, new(*limit.Refusal)) {
		c.reply.Unanswered++
	}
}

// askForContext saves the first large requests from being refused, on a server that lists its context.
func (c *Client) askForContext(ctx context.Context) {
	compatible, ok := c.provider.(*openAI)
	if !ok || c.config.BaseURL == "" || c.server.Limits(ctx).GetContextTokens() > 0 {
		return
	}
	if tokens := compatible.listedContext(ctx); tokens >= smallestContext {
		c.server.Learn(ctx, func(limits *pb.ServerLimits) { limits.ContextTokens = tokens })
	}
}

func (c *call) fitted(ctx context.Context) sizer {
	limits := proto.CloneOf(c.server.Limits(ctx))
	c.guessed.lower(limits)
	return c.sizer(limits, c.request.TextSize(), c.counted)
}

// waitForTurn also chooses the request's form, from what is known once the wait is over.
func (c *call) waitForTurn(ctx context.Context) (*limit.Turn, error) {
	fitted := c.fitted(ctx)
	if fitted.outputTokens() == 0 {
		return nil, c.tooLarge(fitted, errKnownTooLarge)
	}
	turn, err := c.server.Wait(ctx, limit.Call{
		Tokens: fitted.promptTokens(), Timeout: c.config.Timeout, Patience: c.patience(), Urgent: c.request.Urgent,
	})
	if errors.As(err, new(*limit.Refusal)) {
		return nil, c.classify(err)
	}
	if err != nil {
		return nil, err
	}
	fitted = c.fitted(ctx)
	if fitted.outputTokens() == 0 {
		turn.Unused()
		return nil, c.tooLarge(fitted, errKnownTooLarge)
	}
	c.sent = form{outputTokens: fitted.outputTokens(), stream: fitted.limits.GetOnlyStreams(), strict: c.strict}
	c.knownContext = fitted.limits.GetContextTokens()
	return turn, nil
}

// isPatient reports whether a rate limit is waited out here. A worker leaves one to the queue unless the server is
// answering others, so that the summary tells of a limit that does not lift.
func (c *call) isPatient() bool {
	return !c.config.HasFallback && (c.config.HasNoQueue || time.Since(c.server.AnsweredAt()) < longPatience)
}

func (c *call) patience() time.Duration {
	if c.isPatient() {
		return longPatience
	}
	return c.config.RetryDelay << quickRetries
}

// send makes one try, and ends its turn.
func (c *call) send(turn *limit.Turn) (completion, error) {
	c.written.Store(false)
	traced := httptrace.WithClientTrace(turn.Context(), &httptrace.ClientTrace{
		WroteRequest: func(request httptrace.WroteRequestInfo) { c.written.Store(request.Err == nil) },
	})
	answer, err := c.provider.complete(traced, c.request, c.sent)
	model.AddUsage(c.reply.Usage, answer.usage)
	if err == nil {
		// Writing a token takes a server far longer than reading one.
		const readPerWritten = 20
		size := int64(c.request.TextSize())
		turn.Answered(max(answer.usage.GetOutputTokens(), 1) + size/usualBytesPerToken/readPerWritten)
		c.largestAnswered.Store(max(c.largestAnswered.Load(), size))
		return answer, nil
	}
	if refusal, ok := errors.AsType[*limit.Refusal](err); ok {
		c.learn(turn.Context(), refusal)
	}
	turn.Failed(err)
	return answer, err
}

// learn takes a refusal's lesson before the turn ends, so that the next call has it.
func (c *call) learn(ctx context.Context, refusal *limit.Refusal) {
	switch refusal.Kind {
	case limit.TooLarge:
		c.learnSize(ctx, refusal)
	case limit.Key:
		// A firewall also answers 403, to code that looks like an attack. That must not pause all work.
		keyHasWorked := !c.server.AnsweredAt().IsZero()
		if refusal.Status == http.StatusForbidden && keyHasWorked && !isEmptied(c.request) {
			refusal.Kind = limit.Invalid
			c.doubtsKey = true
		}
	case limit.Rate, limit.Busy:
		if c.server.AnsweredAt().After(c.failedAt) {
			c.failures = 0
		}
		if refusal.RetryAfter == 0 {
			// The limiter then holds all calls back, and says that it does.
			refusal.RetryAfter = c.config.RetryDelay << c.failures
		}
	}
}

// learnSize sees to it that a prompt which was too large is not sent again, or only with a lower bound on its reply.
func (c *call) learnSize(ctx context.Context, refusal *limit.Refusal) {
	c.noteTooLarge()
	c.counted = max(c.counted, refusal.InputTokens)
	c.server.Learn(ctx, func(limits *pb.ServerLimits) {
		c.sizer(limits, c.request.TextSize(), c.counted).learnNamed(refusal)
	})
	fitted := c.fitted(ctx)
	if fitted.outputTokens() < c.sent.outputTokens {
		return
	}
	c.guessed = fitted.guessAfter(refusal, c.sent.outputTokens)
	// One such refusal may be a passing fault.
	if c.guesses.Add(1) > 1 {
		c.server.Learn(ctx, c.guessed.keepIn)
	}
}

// prepareRetry returns nil once another try is worth making, and otherwise the error to end with.
func (c *call) prepareRetry(ctx context.Context, turn *limit.Turn, failure error) error {
	refusal, refused := errors.AsType[*limit.Refusal](failure)
	if !refused {
		return c.backOff(ctx, c.classify(failure))
	}
	switch refusal.Kind {
	case limit.TooLarge:
		fitted := c.fitted(ctx)
		if output := fitted.outputTokens(); output == 0 || output >= c.sent.outputTokens {
			return c.tooLarge(fitted, refusal)
		}
		return nil
	case limit.Rate, limit.Busy:
		if turn.Crowded() || c.mayWaitAgain(refusal.RetryAfter) {
			return nil
		}
		return c.classify(failure)
	case limit.Invalid, limit.Missing:
		if c.doubtsKey && !c.checkedKey {
			return c.checkKey(ctx)
		}
		if !aboutStreaming.MatchString(refusal.Parameter + " " + refusal.Message) {
			break
		}
		c.server.Learn(ctx, func(limits *pb.ServerLimits) { limits.OnlyStreams = !c.sent.stream })
		if !c.triedOtherWay {
			c.triedOtherWay = true
			return nil
		}
	}
	return c.backOff(ctx, c.classify(failure))
}

// checkKey returns nil if the server answers a prompt that no firewall minds. The refused prompt is then worth one
// more try, since the key may have been mended in between.
func (c *call) checkKey(ctx context.Context) error {
	c.checkedKey = true
	_, err := c.complete(ctx, emptied(c.request), c.strict)
	return err
}

// mayWaitAgain counts a rate limit, and reports whether to wait it out.
func (c *call) mayWaitAgain(delay time.Duration) bool {
	c.failures++
	c.failedAt = time.Now()
	retries := quickRetries
	// A long delay that was waited out twice will not be the last.
	if c.isPatient() && delay <= c.config.RetryDelay<<(c.failures-1) {
		retries = patientRetries
	}
	return c.failures <= retries && delay <= c.patience()
}

// backOff waits before a quick retry, or returns the error if none is left.
func (c *call) backOff(ctx context.Context, err error) error {
	asked, _ := fault.AsOutage(err)
	isLasting := fault.IsPermanent(err) || fault.IsBlocked(err) || asked > c.config.RetryDelay<<quickRetries
	if isLasting || c.failures >= quickRetries {
		return err
	}
	delay := max(asked, c.config.RetryDelay<<c.failures)
	c.failures++
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// timedOut is an outage. If nothing so large has been answered, it also asks for a smaller request, because a slow
// server would never finish this one.
func (c *call) timedOut() error {
	err := fault.Outage(fmt.Errorf("%w of %s (ASSAY_LLM_TIMEOUT)", ErrTimedOut, c.config.Timeout), 0)
	size := c.request.TextSize()
	if size > 2*smallPrompt && int64(size) > c.largestAnswered.Load() {
		return model.TooLarge(err, c.callerSize/2)
	}
	return err
}
