package webpage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No address here is dialled.
func TestOnlyPublicAddressesMayBeReached(t *testing.T) {
	f, err := New([]string{"10.1.0.0/16", "192.168.1.7"})
	require.NoError(t, err)
	for address := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 10.2.0.1 172.16.0.1 192.168.1.8 ` +
		`169.254.1.1 100.64.0.1 224.0.0.1
		::1 :: fe80::1%eth0 fd00::1 ::ffff:127.0.0.1 ::ffff:10.2.0.1 64:ff9b::a00:1 2002:a00:1::`) {
		assert.False(t, f.mayReach(netip.MustParseAddr(address)), address)
	}
	for address := range strings.FieldsSeq("203.0.113.7 2001:db8::7 10.1.2.3 192.168.1.7") {
		assert.True(t, f.mayReach(netip.MustParseAddr(address)), address)
	}
}

func TestAPageBecomesTextUnlessItIsInternal(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
		fmt.Fprint(
			w,
			"<title>Caf\xe9</title><nav>Menu</nav><script>x<y</script><h2>Set\n"+
				" up</h2><p>Run <b>it</b> &amp; wait.<pre>a\n  b</pre>",
		)
	}))
	defer server.Close()
	closed, err := New(nil)
	require.NoError(t, err)
	for _, address := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		_, _, err = closed.Fetch(t.Context(), address)
		assert.ErrorIs(t, err, errInternal)
	}
	assert.Zero(t, asked.Load())

	open, err := New([]string{"127.0.0.1"})
	require.NoError(t, err)
	title, text, err := open.Fetch(t.Context(), server.URL)
	require.NoError(t, err)
	assert.Equal(t, []string{"Café", "## Set up\n\nRun it & wait.\na\n  b"}, []string{title, text})
}
