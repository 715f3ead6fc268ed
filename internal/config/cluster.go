package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/acl"
)

// MaxNodeID is the highest number that a member can have.
const MaxNodeID = 1<<16 - 1

// Cluster holds the settings of a member of a cluster.
type Cluster struct {
	NodeID       uint64 // zero for a single node
	Peers        map[uint64]string
	Secret       string
	TLS          bool
	ElectionMs   int
	Name         string
	AnnounceHost string
	AnnouncePort int
}

var nodeID = field(func(c *Config) *uint64 { return &c.Cluster.NodeID },
	func(id uint64) string { return strconv.FormatUint(id, 10) },
	func(s string) (uint64, error) {
		id, err := parseInteger(s, 0, MaxNodeID)
		return uint64(id), err
	})

var peers = field(func(c *Config) *map[uint64]string { return &c.Cluster.Peers }, formatPeers, parsePeers)

func formatPeers(peers map[uint64]string) string {
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(peers)) {
		parts = append(parts, fmt.Sprintf("%d=%s", id, peers[id]))
	}
	return strings.Join(parts, ",")
}

func parsePeers(text string) (map[uint64]string, error) {
	peers := map[uint64]string{}
	for _, part := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		id, addr, err := ParsePeer(part)
		if err != nil {
			return nil, err
		}
		if peers[id] != "" || slices.Contains(slices.Collect(maps.Values(peers)), addr) {
			return nil, errors.New("two peers have the same number or address")
		}
		peers[id] = addr
	}
	return peers, nil
}

// ParsePeer reads "number=host:port".
func ParsePeer(text string) (id uint64, addr string, err error) {
	number, addr, _ := strings.Cut(text, "=")
	n, badNumber := parseInteger(number, 1, MaxNodeID)
	host, port, badAddr := net.SplitHostPort(addr)
	_, badPort := parseInteger(port, 1, 65535)
	if cmp.Or(badNumber, badAddr, badPort) != nil || host == "" || net.ParseIP(host).IsUnspecified() ||
		strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r == ',' || r == '=' }) {
		return 0, "", fmt.Errorf("a peer must be number=host:port, with a number from 1 to %d and a host that the others can reach", MaxNodeID)
	}
	return uint64(n), addr, nil
}

// PeerSecret returns what members prove to each other that they know.
func (c *Config) PeerSecret() string { return cmp.Or(c.Cluster.Secret, c.RequirePass) }

// PeerListenAddr returns this member's address for the others.
func (c *Config) PeerListenAddr() string { return c.Cluster.Peers[c.Cluster.NodeID] }

// PeerTLS returns the TLS settings for both ends of a connection between
// members, or nil if they do not use TLS.
func (c *Config) PeerTLS() (*tls.Config, error) {
	if !c.Cluster.TLS {
		return nil, nil
	}
	mutual := c.TLS
	mutual.Port, mutual.ClientAuth = 1, tls.RequireAndVerifyClientCert
	config, err := mutual.ServerConfig()
	if err != nil {
		return nil, fmt.Errorf("tls-replication: %w", err)
	}
	config.RootCAs = config.ClientCAs
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return config.GetCertificate(nil) }
	return config, nil
}

// CheckMemberChange reports a change to a running member's settings that it
// could not honour.
func (c *Config) CheckMemberChange(next *Config) error {
	if c.Cluster.NodeID != 0 && c.PeerSecret() == "" && next.RequirePass != "" {
		return errors.New("the port for other members would stay open without a password: restart every member with requirepass")
	}
	return nil
}

func (c *Config) validateCluster(users *acl.Users) error {
	switch id := c.Cluster.NodeID; {
	case id == 0 && len(c.Cluster.Peers) == 0:
		return nil
	case c.PeerListenAddr() == "":
		return errors.New("a member of a cluster needs both node-id and peers, and peers must include its node-id")
	case c.AppendFsync != FsyncAlways:
		return errors.New("a member of a cluster needs appendfsync always: a vote or an acknowledgement must not be forgotten")
	}
	// Whoever reaches the peer port gets all the data, whatever the ACLs say.
	host, _, _ := net.SplitHostPort(c.PeerListenAddr())
	exposed := !isLoopback(host) || slices.ContainsFunc(c.bindAddresses(), func(a bindAddress) bool { return !isLoopback(a.Host) })
	if c.PeerSecret() == "" && (exposed || !users.Open() || !users.Default().Unrestricted()) {
		return errors.New("the members need a secret to know each other by: set masterauth, or requirepass, to the same on each")
	}
	// A forwarded client is trusted as far as its member's own listener trusts it.
	if !isLoopback(host) && c.TLS.Port != 0 && c.Port == 0 && !c.Cluster.TLS {
		return errors.New("clients must use TLS, but would be forwarded between members without it: set tls-replication to yes")
	}
	return nil
}
