package server

import (
	"context"
	"net/http"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/services/ingress"
)

func (p *process) buildIngress(context.Context) (work, error) {
	c := p.Config.GitHub
	secrets := []string{string(c.WebhookSecret), string(c.WebhookSecretPrevious)}
	webhook, err := ingress.New(secrets, p.queue, p.Log, p.Metrics)
	if err != nil {
		return work{}, app.Usage(err)
	}
	return work{routes: map[string]http.Handler{
		"POST /webhook": webhook,
		// With the portal beside it, another method would otherwise look like a missing page.
		"/webhook": http.HandlerFunc(answerOnlyPOST),
	}}, nil
}

func answerOnlyPOST(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Allow", http.MethodPost)
	http.Error(w, "webhooks are sent with POST", http.StatusMethodNotAllowed)
}
