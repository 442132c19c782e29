package github

import (
	"crypto/rsa"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

const (
	// clockSkew backdates a signature, because GitHub refuses one from its own future.
	clockSkew = 30 * time.Second
	// signatureLifetime is far below GitHub's limit of ten minutes. Each request gets a new signature.
	signatureLifetime = 2 * time.Minute
)

// appTransport signs each request as the App itself, with a JSON Web Token.
type appTransport struct {
	base http.RoundTripper
	id   int64
	key  *rsa.PrivateKey
}

func (t *appTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	issued := time.Now().Add(-clockSkew)
	// NewNumericDate rounds to whole seconds, as GitHub demands.
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    strconv.FormatInt(t.id, 10),
		IssuedAt:  jwt.NewNumericDate(issued),
		ExpiresAt: jwt.NewNumericDate(issued.Add(signatureLifetime)),
	})
	signed, err := token.SignedString(t.key)
	if err != nil {
		return nil, fmt.Errorf("sign a request as the App: %w", err)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+signed)
	return t.base.RoundTrip(request)
}
