// Package report decides what a pull request should show on GitHub, and words it: the check, the inline comments
// and the summary. It is made of pure functions of the stored records. The reporter writes the difference.
package report
