package githubtest

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// GitHub leaves the content of a larger file out of its JSON.
const maxInlineContent = 1 << 20

type treeEntry struct {
	kind, sha, path string
	size            int
}

func (s *Server) addContentRoutes() {
	s.repoRoute(http.MethodGet, "/contents/{path...}", readsContents, getContents)
}

func getContents(c *call) reply {
	repo, wanted := c.repo, c.PathValue("path")
	commit := repo.resolve(cmp.Or(c.URL.Query().Get("ref"), repo.settings.DefaultBranch))
	entries := repo.listTree(commit, cmp.Or(wanted, "."))
	if len(entries) == 0 {
		return notFound()
	}
	entry := entries[0]
	if entry.path == wanted && entry.kind == "dir" {
		entries = repo.listTree(commit, wanted+"/")
	}
	if entry.path != wanted || entry.kind == "dir" {
		listing := []object{}
		for _, entry := range entries {
			listing = append(listing, repo.entryJSON(entry))
		}
		return ok(listing)
	}
	content, err := repo.git("", "cat-file", "blob", entry.sha)
	if err != nil {
		return broken(err)
	}
	file := repo.entryJSON(entry)
	switch {
	case strings.Contains(c.Header.Get("Accept"), ".raw"):
		return reply{
			status: http.StatusOK,
			header: http.Header{"Content-Type": {"application/vnd.github.raw"}},
			body:   []byte(content),
		}
	case entry.kind == "symlink":
		file["target"] = content
	case len(content) > maxInlineContent:
		file["content"], file["encoding"] = "", "none"
	default:
		file["content"], file["encoding"] = wrappedBase64(content), "base64"
	}
	return ok(file)
}

// listTree gives nothing for a commit or a path that is not there.
func (r *Repo) listTree(commit, wanted string) []treeEntry {
	output, _ := r.git("", "ls-tree", "-z", "--long", commit, "--", wanted)
	var entries []treeEntry
	for line := range strings.SplitSeq(output, "\x00") {
		if facts, name, found := strings.Cut(line, "\t"); found {
			fields := strings.Fields(facts)
			size, _ := strconv.Atoi(fields[3]) // A folder has a dash.
			kind := cmp.Or(map[string]string{"040000": "dir", "120000": "symlink"}[fields[0]], "file")
			entries = append(entries, treeEntry{kind: kind, sha: fields[2], path: name, size: size})
		}
	}
	return entries
}

func (r *Repo) entryJSON(entry treeEntry) object {
	address := r.apiURL() + "/contents/" + url.PathEscape(entry.path)
	return object{
		"type": entry.kind, "name": path.Base(entry.path), "path": entry.path, "sha": entry.sha, "size": entry.size,
		"url":          address,
		"git_url":      nil,
		"html_url":     nil,
		"download_url": nil,
		"_links":       object{"self": address, "git": nil, "html": nil},
	}
}

// wrappedBase64 breaks its lines where GitHub does.
func wrappedBase64(content string) string {
	var wrapped strings.Builder
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(content))), 60) {
		wrapped.Write(line)
		wrapped.WriteByte('\n')
	}
	return wrapped.String()
}
