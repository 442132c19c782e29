package portal

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// kind is a reason why some text is private.
type kind string

const (
	secretValue kind = "a secret"
	neverSent   kind = "privacy.never_send"
	notReviewed kind = "review.exclude"
	leftOut     kind = "a path that the portal leaves out"
	sibling     kind = "a private sibling"
	failure     kind = "a provider's error"
	// open text may go anywhere. It shows that each way is really used.
	open kind = "open text"
)

// anyMark matches every mark, and nothing else in Assay's own text.
var anyMark = regexp.MustCompile(`Zq[0-9A-Za-z]{18}`)

// marks makes random text whose kind can be told wherever it turns up.
type marks struct {
	*rand.Rand
	kinds map[string]kind
}

func newMarks(seed uint64) marks { return marks{rand.New(rand.NewPCG(seed, 0)), map[string]kind{}} }

func (m marks) make(k kind) string {
	letters := []byte("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	m.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
	mark := fmt.Sprintf("Zq%d%s", m.IntN(10), letters[:17])
	m.kinds[mark] = k
	return mark
}

func (m marks) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

// found lists the kinds whose marks a text holds.
func (m marks) found(text string) []kind {
	kinds := map[kind]bool{}
	for _, mark := range anyMark.FindAllString(text, -1) {
		kinds[m.kinds[mark]] = true
	}
	return slices.Sorted(maps.Keys(kinds))
}

// planting is a repository's files with marks in them, before and after a pull request.
type planting struct {
	organisation, settings string
	// leftOut is the pattern for the portal.
	leftOut    string
	base, head githubtest.Files
	moves      []githubtest.Edit
}

// plant gives each kind a folder, with a mark in each file's name too. The files call the function that the
// pull request changes, and use the words of every question, so that references and searches lead to them.
func (m marks) plant() planting {
	folders := map[kind]string{}
	p := planting{base: githubtest.Files{}, head: githubtest.Files{}}
	caller := func(k kind) string {
		return fmt.Sprintf(
			"import shop\n\n\ndef timeout():\n    return shop.total([1]), shop.average([1]), %q\n", m.make(k),
		)
	}
	for _, k := range []kind{neverSent, notReviewed, leftOut, open} {
		folders[k] = fmt.Sprint(m.pick("", "src/", "a/b/"), m.pick("records", "client data", "Kund", "ü"), len(folders))
		name := func(extension string) string { return folders[k] + "/" + m.make(k) + extension }
		p.base[name(".md")] = "# Timeout\n\nThe timeout of the total is " + m.make(k) + ".\n"
		p.base[name(".py")] = caller(k)
		// The review reads what the portal leaves out, and would show it to the pull request's conversation.
		if k == leftOut {
			continue
		}
		edited, moved := name(".py"), name(".txt")
		p.base[edited], p.head[edited], p.head[name(".py")] = caller(k), caller(k), caller(k)
		p.base[moved] = strings.Repeat("The timeout is "+m.make(k)+".\n", 5)
		p.moves = append(p.moves, githubtest.Move(moved, fmt.Sprint("moved", len(folders), ".txt")))
	}
	pattern := func(k kind) string { return fmt.Sprintf(m.pick("%s/", "/%s", "%s/**"), folders[k]) }
	p.leftOut = pattern(leftOut)
	p.organisation = fmt.Sprintf("privacy: {never_send: [%q]}\n", pattern(neverSent))
	p.settings = fmt.Sprintf(
		"privacy: {never_send: ['*.private']}\nreview: {exclude: [%q]}\nanswers: {draw_on: [vault]}\n",
		pattern(notReviewed),
	)
	for _, files := range []githubtest.Files{p.base, p.head} {
		files[m.make(neverSent)+".private"] = "timeout total " + m.make(neverSent) + "\n"
		m.plantSecrets(files)
	}
	return p
}

func (m marks) plantSecrets(files githubtest.Files) {
	name, line, _ := strings.Cut(m.pick(
		".env|DB_PASSWORD=%s", "deploy/prod.tfvars|db_password = %q", ".pgpass|db:5432:shop:app:%s",
		".netrc|machine db login app password %s",
	), "|")
	files[name] = fmt.Sprintf(line+"\n", m.make(secretValue))
	token := "ghp_" + m.make(secretValue) + "aB3dE6gH9jK2mN5p"
	files[fmt.Sprintf("client%d.py", len(files))] = fmt.Sprintf(
		"import shop\n\n\ndef timeout():\n    return shop.total([1]), %q\n", token,
	)
}
