// Package webpage fetches the text of a page on the public internet.
package webpage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/html/charset"
)

const (
	maxPageBytes = 2 << 20
	timeLimit    = 15 * time.Second
)

var (
	errInternal   = errors.New("its address is not a public one")
	errBadAddress = errors.New("want an http or https address with no password")
)

// notPublic lists ranges, beyond those that netip calls private, that do not
// lead to the internet or that wrap an IPv4 address.
var notPublic = strings.Fields(`0.0.0.0/8 100.64.0.0/10 168.63.129.16/32 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4
	::/96 64:ff9b::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10`)

// Fetcher fetches pages from public addresses only. It is safe for concurrent
// use.
type Fetcher struct {
	allowed []netip.Prefix
	client  *http.Client
}

// New returns a Fetcher that may also reach the private addresses and ranges in
// allow.
func New(allow []string) (*Fetcher, error) {
	f := &Fetcher{}
	for _, entry := range allow {
		prefix, err := netip.ParsePrefix(entry)
		if address, addressErr := netip.ParseAddr(entry); addressErr == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("want an address or a range such as 10.1.0.0/16, not %q", entry)
		}
		f.allowed = append(f.allowed, prefix)
	}
	// Check each connection, so that neither a redirect nor a name that changes
	// its address gets past the check. Use no proxy, because that would hide
	// the address.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return errInternal
		}
		if !f.mayReach(target.Addr()) {
			return errInternal
		}
		return nil
	}}
	f.client = &http.Client{
		Timeout: timeLimit, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
	}
	return f, nil
}

func (f *Fetcher) mayReach(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if slices.ContainsFunc(f.allowed, func(prefix netip.Prefix) bool { return prefix.Contains(address) }) {
		return true
	}
	holds := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(notPublic, holds)
}

// Fetch gives a page's title, which may be empty, and its text with Markdown headings.
func (f *Fetcher) Fetch(ctx context.Context, address string) (title, text string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", "", errBadAddress
	}
	if request.URL.Host == "" || request.URL.User != nil {
		return "", "", errBadAddress
	}
	request.Header.Set("User-Agent", "assay")
	response, err := f.client.Do(request)
	if errors.Is(err, errInternal) {
		return "", "", errInternal // The whole error would reveal the address behind an internal name.
	}
	if err != nil {
		return "", "", errors.New("it could not be reached")
	}
	defer response.Body.Close()
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(kind, "text/") {
		return "", "", fmt.Errorf("it answered %d with %q, and not with a page of text", response.StatusCode, kind)
	}
	decoded, err := charset.NewReader(io.LimitReader(response.Body, maxPageBytes), response.Header.Get("Content-Type"))
	if err != nil {
		return "", "", err
	}
	if kind == "text/html" {
		return extract(decoded)
	}
	content, err := io.ReadAll(decoded)
	return "", string(content), err
}
