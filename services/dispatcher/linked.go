package dispatcher

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// Each costs a request, and room in the record and in every prompt.
const (
	maxLinkedIssues = 3
	maxIssueBytes   = 16 << 10
)

// GitHub's closing keywords, before a number, OWNER/REPO#N or an issue's address.
var closes = regexp.MustCompile(
	`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/|([\w.-]+/[\w.-]+)?#)(\d{1,9})\b`,
)

// linkedNumbers keeps to the repository itself: another's issue may be private.
func linkedNumbers(description, fullName string) (numbers []int) {
	for _, match := range closes.FindAllStringSubmatch(description, -1) {
		number, _ := strconv.Atoi(match[3])
		if name := match[1] + match[2]; (name == "" || strings.EqualFold(name, fullName)) &&
			!slices.Contains(numbers, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers[:min(len(numbers), maxLinkedIssues)]
}

func linkedIssues(ctx context.Context, client *github.RepoClient, pr *pb.Pull) (issues []*pb.LinkedIssue, err error) {
	for _, number := range linkedNumbers(pr.GetDescription(), pr.GetRepository().GetOwner()+"/"+pr.GetRepository().GetName()) {
		issue, err := client.Issue(ctx, number)
		if fault.IsPermanent(err) {
			continue // It is gone, or these credentials may not read issues.
		} else if err != nil {
			return nil, err
		}
		body := strings.ToValidUTF8(issue.Body[:min(len(issue.Body), maxIssueBytes)], "")
		issues = append(issues, &pb.LinkedIssue{Number: int32(number), Title: issue.Title, Body: body})
	}
	return issues, nil
}
