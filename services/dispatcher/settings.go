package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/assistant"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/records"
)

// A push ends the copy's life at once; this is for a push that was never delivered.
const organisationSettingsLife = 5 * time.Minute

// resolveSettings reads a repository's settings on a branch, at sha if that is
// known. Problems are sentences for people: each mistake, and what was used instead.
func (d *Dispatcher) resolveSettings(ctx context.Context, repository *pb.Repository, branch, sha string) (resolved settings.Repository, problems []string, err error) {
	organisation, err := d.organisationFile(ctx, repository)
	if err != nil {
		return resolved, nil, err
	}
	own, err := d.repositoryFile(ctx, repository, branch, sha)
	if fault.IsPermanent(err) {
		problems = []string{"The last good settings, or the defaults, were used: " + secret.MaskError(err)}
		own, err = d.Records.LastGoodSettings(ctx, repository.GetId(), "branch "+branch)
	}
	if err != nil {
		return resolved, nil, err
	}
	var layers []settings.Layer
	for _, file := range []struct {
		*pb.SettingsFile
		source, prefix string
	}{
		{organisation, "organisation", repository.GetOwner() + "/" + settings.OrganisationRepository + ": "},
		{own, "branch " + branch, ""},
	} {
		good, mistakes, err := d.lastGood(ctx, repository.GetId(), file.source, file.SettingsFile)
		if err != nil {
			return resolved, nil, err
		}
		for _, mistake := range mistakes {
			problems = append(problems, file.prefix+mistake)
		}
		layers = append(layers, settings.Layer{Name: good.GetName(), Content: good.GetContent()})
	}
	deployed, err := d.assistantLayer(ctx, repository.GetId())
	resolved, _ = settings.Resolve(d.Defaults, layers[0], deployed, layers[1], d.Locked)
	return resolved, problems, err
}

// assistantLayer is empty where no assistant is deployed.
func (d *Dispatcher) assistantLayer(ctx context.Context, repositoryID int64) (settings.Layer, error) {
	deployed, err := d.Records.DeployedAssistant(ctx, repositoryID)
	if err != nil || deployed == nil {
		return settings.Layer{}, err
	}
	profile, err := assistant.ProfileOf(deployed)
	return profile.Layer(), err
}

// lastGood returns the file itself unless it has mistakes.
func (d *Dispatcher) lastGood(ctx context.Context, repositoryID int64, source string, file *pb.SettingsFile) (*pb.SettingsFile, []string, error) {
	_, problems := settings.Resolve(d.Defaults, settings.Layer{Name: file.GetName(), Content: file.GetContent()})
	if file.GetName() == "" {
		// An old pull request's base may be from before the file, which must not be forgotten for that.
		return file, nil, nil
	} else if len(problems) == 0 {
		return file, nil, d.Records.SaveLastGoodSettings(ctx, repositoryID, source, file)
	}
	good, err := d.Records.LastGoodSettings(ctx, repositoryID, source)
	mistakes := []string{file.GetName() + " has mistakes, so the defaults were used in its place."}
	if good.GetName() != "" {
		mistakes = []string{file.GetName() + " has mistakes, so its last good version was used."}
	}
	for _, problem := range problems {
		mistakes = append(mistakes, problem.String())
	}
	return good, mistakes, err
}

func (d *Dispatcher) repositoryFile(ctx context.Context, repository *pb.Repository, branch, sha string) (*pb.SettingsFile, error) {
	if sha == "" {
		return d.readSettingsFile(ctx, github.RepoOf(repository), branch)
	}
	return d.cachedSettingsFile(ctx, d.Records.CachedSettings(repository.GetId(), sha), records.ResultRetention, github.RepoOf(repository), sha)
}

func (d *Dispatcher) organisationFile(ctx context.Context, repository *pb.Repository) (*pb.SettingsFile, error) {
	repo := github.Repo{Owner: repository.GetOwner(), Name: settings.OrganisationRepository, InstallationID: repository.GetInstallationId()}
	file, err := d.cachedSettingsFile(ctx, d.Records.OrganisationSettings(repo.Owner), organisationSettingsLife, repo, "")
	if fault.IsPermanent(err) {
		return &pb.SettingsFile{}, nil // A token for chosen repositories may not read this one.
	}
	return file, err
}

// forgetOrganisationSettings makes a push to an owner's .github repository count at once.
func (d *Dispatcher) forgetOrganisationSettings(ctx context.Context, event *pb.Event) error {
	if event.GetRepository().GetName() != settings.OrganisationRepository {
		return nil
	}
	return d.Records.OrganisationSettings(event.GetRepository().GetOwner()).Save(ctx, &pb.SettingsFile{})
}

func (d *Dispatcher) cachedSettingsFile(ctx context.Context, cache records.Result[*pb.SettingsFile], life time.Duration, repo github.Repo, ref string) (*pb.SettingsFile, error) {
	file, read, err := cache.Load(ctx)
	if err != nil || time.Since(file.GetReadAt().AsTime()) < life {
		return file, err
	}
	if file, err = d.readSettingsFile(ctx, repo, ref); err != nil {
		return nil, err
	}
	if _, err := cache.Swap(ctx, file, read); !errors.Is(err, records.ErrConflict) {
		return file, err
	}
	return file, nil
}

func (d *Dispatcher) readSettingsFile(ctx context.Context, repo github.Repo, ref string) (*pb.SettingsFile, error) {
	layer, _, err := settings.Load(ctx, d.GitHub.Repo(repo, github.PriorityVerdict).File, ref)
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", repo.Owner, repo.Name, err)
	}
	return &pb.SettingsFile{Name: layer.Name, Content: layer.Content, ReadAt: timestamppb.Now()}, nil
}
