package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/internal/glob"
)

const (
	tokenAudience = "weir"
	// A token cannot be revoked, so its life is bounded.
	maxTokenLife = 24 * time.Hour
	clockSkew    = time.Minute
	// Anyone with a token can guess at the secret offline.
	minSecretBytes = 32
)

// Scope is what a token's holder may do.
type Scope struct {
	Streams  Grants `json:"streams,omitzero"`
	Channels Grants `json:"channels,omitzero"`
}

// Grants are glob patterns of the names that may be read and written.
type Grants struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
}

type claims struct {
	jwt.RegisteredClaims
	Scope Scope `json:"weir"`
}

// MintToken returns a signed token. The subject names its holder, and may be empty.
func MintToken(secret, subject string, scope Scope, life time.Duration) (string, error) {
	if err := checkSecret(secret); err != nil {
		return "", err
	}
	if life < time.Second || life > maxTokenLife {
		return "", fmt.Errorf("a token lives from 1s to %v, not %v", maxTokenLife, life)
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{Scope: scope, RegisteredClaims: jwt.RegisteredClaims{
		Subject:   subject,
		Audience:  jwt.ClaimStrings{tokenAudience},
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(life)),
	}}).SignedString([]byte(secret))
}

func checkSecret(secret string) error {
	if len(secret) < minSecretBytes {
		return fmt.Errorf("http-token-secret has %d bytes and needs %d: make one with `openssl rand -hex 32`", len(secret), minSecretBytes)
	}
	return nil
}

var tokenParser = jwt.NewParser(
	jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}),
	jwt.WithAudience(tokenAudience),
	jwt.WithExpirationRequired())

func parseToken(secret, text string) (*claims, error) {
	if secret == "" {
		return nil, unauthorized("this gateway takes no tokens: http-token-secret is not set")
	}
	var c claims
	_, err := tokenParser.ParseWithClaims(text, &c, func(*jwt.Token) (any, error) { return []byte(secret), nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, errExpired
	case err != nil:
		return nil, unauthorized(err.Error())
	case time.Until(c.ExpiresAt.Time) > maxTokenLife+clockSkew:
		return nil, unauthorized(fmt.Sprintf("the token expires more than %v from now", maxTokenLife))
	}
	return &c, nil
}

// action is something that a scope can allow.
type action string

const (
	readStream   action = "read stream"
	writeStream  action = "write stream"
	readChannel  action = "read channel"
	readPattern  action = "read pattern"
	writeChannel action = "write channel"
)

func (s Scope) check(a action, name string) error {
	var patterns []string
	switch a {
	case readStream:
		patterns = s.Streams.Read
	case writeStream:
		patterns = s.Streams.Write
	case readChannel, readPattern:
		patterns = s.Channels.Read
	case writeChannel:
		patterns = s.Channels.Write
	}
	allowed := slices.ContainsFunc(patterns, func(pattern string) bool {
		if a == readPattern {
			// As in ACLs. Matching would let "a?" grant the wider "a*".
			return pattern == name || pattern == "*"
		}
		return glob.Match(pattern, name)
	})
	if !allowed {
		return &problem{http.StatusForbidden, "forbidden", fmt.Sprintf("the token may not %s %q", a, name)}
	}
	return nil
}
