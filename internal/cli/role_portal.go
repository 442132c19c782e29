package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/webpage"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/services/portal"
	"github.com/assaybot/assay/services/responder"
)

var portalSettings = &need{func(p *process, _ context.Context) error {
	c := p.config.Portal
	if (c.ClientID == "") != (c.ClientSecret == "") {
		return errors.New("signing in needs both ASSAY_GITHUB_CLIENT_ID and ASSAY_GITHUB_CLIENT_SECRET")
	}
	if _, err := webpage.New(c.PageAllow); err != nil {
		return usagef("ASSAY_PORTAL_PAGE_ALLOW: %w", err)
	}
	return nil
}}

func (w *wiring) publicURL() string { return strings.TrimRight(w.config.PublicURL, "/") }

// portalURL falls back on the address that a browser on this machine would use.
func (p *process) portalURL() string {
	host, port, _ := net.SplitHostPort(p.address)
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return cmp.Or(p.publicURL(), "http://"+net.JoinHostPort(host, port))
}

func (p *process) addPortal(ctx context.Context) error {
	remote, err := p.remoteSource()
	if err != nil {
		return err
	}
	k, err := p.knowledge()
	if err != nil {
		// A damaged index must not stop reviews.
		p.log.Error("there will be no portal", zap.Error(err))
		return nil
	}
	c := p.config.Portal
	role := &portal.Portal{
		Assistants:   p.records.Assistants,
		Findings:     p.records.Findings,
		Posts:        p.records.Posts,
		Repositories: p.records.Repositories,
		Rollouts:     p.records.Rollouts,
		Rules:        p.records.Rules,
		Runs:         p.records.Runs,
		Sessions:     p.records.Sessions,
		Queue:        p.queue,
		GitHub:       remote.github,
		Log:          p.log,
		Store:        k.store,
		Index:        k.retriever,
		Readable:     remote.readable,
		Gate:         p.gate, URL: p.portalURL(), Tell: func(link string) {
			p.log.Warn("open this link to sign in to the portal, once", zap.String("link", link))
		},
		Answer: p.answerLimits(), TrustedProxies: c.TrustedProxies, AccessLife: max(p.scaled(time.Minute), time.Second),
		Limits: portal.Limits{PerPerson: c.ChatPerPerson, PerVisitor: c.WidgetPerVisitor, PerWidget: c.WidgetPerDay},
	}
	if c.ClientID != "" {
		role.SignIn = remote.github.SignIn(c.ClientID, string(c.ClientSecret), role.URL+"/auth/callback")
	}
	var errs [3]error
	role.Models, errs[0] = p.models(ctx)
	role.Pages, errs[1] = webpage.New(c.PageAllow)
	role.Settings, errs[2] = p.serverResolver(github.PriorityPerson)
	handler, err := role.Handler()
	if err = errors.Join(append(errs[:], err)...); err != nil {
		return err
	}
	p.routes.Handle("/", handler)
	if err := role.OfferLink(ctx); err != nil {
		p.log.Warn("cannot make a link for signing in; the portal's page offers another try", zap.Error(err))
	}
	return nil
}

// readable gives an answer's tools for a repository, with what GitHub says of it now.
func (s remoteSource) readable(
	ctx context.Context, repository *pb.Repository,
) (answer.Repository, github.RepoInfo, error) {
	client := s.github.Repo(github.RepoOf(repository), github.PriorityPerson)
	info, err := client.Info(ctx)
	known := proto.CloneOf(repository)
	known.Id = info.ID
	readable := responder.Readable(client, info)
	readable.Open = func(ctx context.Context) (source.Repository, string, func(), error) {
		return s.OpenCommit(ctx, known, info.CloneURL, "")
	}
	return readable, info, err
}
