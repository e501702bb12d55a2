package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
	"github.com/scaletx/scaletx/clusterapi/internal/engine"
)

const serving = "Serving, and writing nothing"

func startServe(t *testing.T, c *rig.Cluster, args ...string) (*rig.Process, *rig.Proxy) {
	t.Helper()
	return startServeFrom(t, rig.Binary("scaletx"), c, args...)
}

func startServeFrom(t *testing.T, program string, c *rig.Cluster, args ...string) (*rig.Process, *rig.Proxy) {
	t.Helper()
	proxy := newProxy(t, c.Management, "")
	p, err := rig.Run(c.Name+"-serve", nil, program, append([]string{
		"serve", "--kubeconfig", c.Workload.Kubeconfig, "--cloud-config", proxy.Kubeconfig, "--node-group-auto-discovery", "clusterapi:namespace=" + c.Name,
	}, args...)...)
	check(t, err)
	logOnFailure(t, p)
	check(t, p.Await(t.Context(), func(context.Context) error { return says(p.Log(), serving) }))
	return p, proxy
}

func newIdentity(t *testing.T) rig.Identity {
	t.Helper()
	id, err := rig.NewIdentity()
	check(t, err)
	return id
}

// shortDir is for sockets, whose paths may have only about 100 bytes.
func shortDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // The path of t.TempDir has the test's name in it.
	check(t, err)
	return dir
}

// listensOn checks that a process has these TCP ports open, and no other.
func listensOn(t testing.TB, p *rig.Process, want ...string) {
	t.Helper()
	got, err := p.Ports()
	check(t, err)
	equal(t, "the open ports", got, slices.Sorted(slices.Values(want)))
}

func TestServeKeepsItsSocketFromOtherUsers(t *testing.T) {
	t.Parallel()
	dir := shortDir(t)
	for name, tc := range map[string]struct{ address, socket string }{
		"default": {socket: fmt.Sprintf("%s/scaletx-%d/grpc.sock", dir, os.Geteuid())},
		"named":   {address: "--address=unix://" + dir + "/named", socket: dir + "/named"},
	} {
		t.Run(name, func(t *testing.T) {
			// The second start finds the socket of a process that was killed.
			for range 2 {
				// With this umask, a new file is open to all.
				p, err := rig.Run("serve", []string{"TMPDIR=" + dir}, "sh", "-c", `umask 0; exec "$@" `+tc.address, "sh",
					rig.Binary("scaletx"), "serve", "--kubeconfig="+shared.Management.Kubeconfig, "--node-group-auto-discovery=clusterapi:namespace=default")
				check(t, err)
				logOnFailure(t, p)
				check(t, p.Await(t.Context(), func(context.Context) error { return says(p.Log(), serving) }))
				listensOn(t, p)
				info, err := os.Stat(tc.socket)
				check(t, err)
				equal(t, "the rights of other users", info.Mode().Perm()&0o077, 0)
				dial(t, "unix://"+tc.socket).loop()
				p.Kill()
			}
		})
	}
}

func TestServeOverTCPTakesOnlyItsOwnClients(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	newGroup(t, c, rig.GroupSpec{})
	id, address := newIdentity(t), "127.0.0.1:"+rig.Port()
	startServe(t, c, "--address="+address, "--tls-cert="+id.Cert, "--tls-key="+id.Key, "--tls-client-ca="+id.Cert)
	pem, err := os.ReadFile(id.Cert)
	check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	as := func(ids ...rig.Identity) credentials.TransportCredentials {
		config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}
		for _, id := range ids {
			pair, err := tls.LoadX509KeyPair(id.Cert, id.Key)
			check(t, err)
			config.Certificates = append(config.Certificates, pair)
		}
		return credentials.NewTLS(config)
	}
	for i, creds := range []credentials.TransportCredentials{insecure.NewCredentials(), as(), as(newIdentity(t)), as(id)} {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(creds))
		check(t, err)
		groups, _ := pb.NewCloudProviderClient(conn).NodeGroups(t.Context(), &pb.NodeGroupsRequest{})
		equal(t, fmt.Sprint("groups for client ", i), len(groups.GetNodeGroups()), i/3)
		check(t, conn.Close())
	}
}

func TestServeStopsWritingWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	g := newGroup(t, c, rig.GroupSpec{Cloud: rig.Cloud{NoHosts: true}})
	address := "unix://" + filepath.Join(os.TempDir(), c.Name[len(c.Name)-4:])
	p, proxy := startServe(t, c, "--address="+address)
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	check(t, core{pb.NewCloudProviderClient(conn), t}.increase(g, 1))
	check(t, conn.Close())
	until(t, "a fresh start", func() bool { return strings.Count(p.Log(), serving) == 2 })

	// Another caller's later scale-up commits, and the server's own is still open.
	g.SetCloud(rig.Cloud{})
	other := lead(t, c, engine.Config{})
	other.grow(g, 1)
	g.until("both Machines", func(s rig.State) bool { return len(s.Joined()) == 2 && len(s.Ledger.ScaleUps) == 1 })
	equal(t, "the server's writes", len(proxy.Requests(applied(g.anyWrite))), 1)

	dial(t, address).loop()
	g.rests(2)
}
