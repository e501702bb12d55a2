package e2e

import (
	"context"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	pb "github.com/scaletx/scaletx/clusterapi/internal/autoscaler/externalgrpc"
)

// laptop is a kubeconfig with the contexts dev, which is current, and prod. Each leads through a proxy of its own.
type laptop struct {
	t         *testing.T
	path      string
	config    *clientcmdapi.Config
	dev, prod *rig.Proxy
}

func newLaptop(t *testing.T, plane *rig.Plane) *laptop {
	t.Helper()
	l := &laptop{t: t, path: filepath.Join(t.TempDir(), "config"), config: clientcmdapi.NewConfig(), dev: newProxy(t, plane, ""), prod: newProxy(t, plane, "")}
	for name, proxy := range map[string]*rig.Proxy{"dev": l.dev, "prod": l.prod} {
		l.config.Clusters[name] = &clientcmdapi.Cluster{Server: proxy.Config.Host, CertificateAuthorityData: proxy.Config.CAData}
		l.config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: proxy.Config.BearerToken}
		l.config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	l.config.CurrentContext = "dev"
	check(t, clientcmd.WriteToFile(*l.config, l.path))
	return l
}

// run starts one of our programs with KUBECONFIG set.
func (l *laptop) run(env []string, program string, args ...string) *rig.Process {
	l.t.Helper()
	p, err := rig.Run(shortName(l.t), append([]string{"KUBECONFIG=" + l.path}, env...), rig.Binary(program), args...)
	check(l.t, err)
	logOnFailure(l.t, p)
	return p
}

// usesProd makes prod current, and gives dev a new user, under a program that has started and watches resource.
// That watch must come back to dev, as the new user.
func (l *laptop) usesProd(p *rig.Process, resource string) {
	l.t.Helper()
	watch := func(r rig.Request) bool { return r.Verb == "watch" && r.Resource == resource }
	l.await(p, func() bool { return len(l.dev.Requests(applied(watch))) > 0 })
	l.config.CurrentContext = "prod"
	l.config.AuthInfos["dev"].Impersonate, l.config.AuthInfos["dev"].ImpersonateGroups = "renewed", []string{"system:masters"}
	check(l.t, clientcmd.WriteToFile(*l.config, l.path))

	var user atomic.Pointer[string]
	l.dev.Inject(rig.Fault{Match: watch, Times: 1, Answer: func(w http.ResponseWriter, r *http.Request) {
		user.Store(new(r.Header.Get("Impersonate-User")))
		w.WriteHeader(http.StatusServiceUnavailable)
	}})
	l.dev.Cut()
	l.await(p, func() bool { return user.Load() != nil })
	equal(l.t, "the user of the next watch", *user.Load(), "renewed")
}

// await waits for done, and fails as soon as prod gets a request.
func (l *laptop) await(p *rig.Process, done func() bool) {
	l.t.Helper()
	requestsToProd := func() int { return len(l.prod.Requests(func(rig.Request) bool { return true })) }
	until(l.t, "the program's requests", func() bool {
		_, exited := p.Status()
		return exited || requestsToProd() > 0 || done()
	})
	equal(l.t, "requests to prod", requestsToProd(), 0)
	equal(l.t, "the program got that far", done(), true)
}

func TestProgramsStayWithTheirCluster(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Shared)
	discovery := "--node-group-auto-discovery=clusterapi:namespace=" + c.Name

	t.Run("recover", func(t *testing.T) {
		l := newLaptop(t, c.Management)
		p := l.run(nil, "scaletx", "recover", "-n", c.Name)
		l.await(p, func() bool { return strings.Contains(p.Log(), "Recovering") })
		l.usesProd(p, "machines")
		leaseWrite := applied(func(r rig.Request) bool { return r.IsWrite() && r.Resource == "leases" })
		before := len(l.dev.Requests(leaseWrite))
		l.await(p, func() bool { return len(l.dev.Requests(leaseWrite)) > before })
		listensOn(t, p)
	})

	t.Run("serve", func(t *testing.T) {
		l, address := newLaptop(t, c.Management), "unix://"+filepath.Join(shortDir(t), "socket")
		p := l.run(nil, "scaletx", "serve", "--kubeconfig="+l.path, "--address="+address, discovery)
		l.await(p, func() bool { return strings.Contains(p.Log(), serving) })
		l.usesProd(p, "machines")
		// Once its client has left, the server connects afresh.
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		check(t, err)
		core{pb.NewCloudProviderClient(conn), t}.loop()
		check(t, conn.Close())
		l.await(p, func() bool { return strings.Count(p.Log(), serving) == 2 })
	})

	t.Run("autoscaler", func(t *testing.T) {
		l := newLaptop(t, c.Management)
		p := l.run([]string{rig.StockVariable + "=" + writeFakeStock(t)}, "scaletx", "autoscaler", "--cloud-provider=clusterapi", "--kubeconfig="+l.path, discovery)
		childOf(t, p)
		l.usesProd(p, "machines")
		listensOn(t, p)
		// The stock binary loads its kubeconfig in this way when it wins the lease.
		path := regexp.MustCompile(`argument --kubeconfig=(.*)`).FindStringSubmatch(p.Log())[1]
		eventually(t, func(context.Context) error {
			config, err := clientcmd.BuildConfigFromFlags("", path)
			check(t, err)
			equal(t, "the stock binary's server", config.Host, l.dev.Config.Host)
			return says(config.Impersonate.UserName, "renewed")
		})
	})

	t.Run("a list of files", func(t *testing.T) {
		l := newLaptop(t, c.Management)
		// The first file only chooses among the contexts of the second.
		first := filepath.Join(t.TempDir(), "first")
		check(t, clientcmd.WriteToFile(clientcmdapi.Config{CurrentContext: "dev"}, first))
		l.config.CurrentContext = "prod"
		check(t, clientcmd.WriteToFile(*l.config, l.path))
		env := []string{"KUBECONFIG=" + first + ":" + l.path, "TMPDIR=" + shortDir(t), rig.StockVariable + "=" + writeFakeStock(t)}
		for ready, args := range map[string][]string{
			"Recovering":             {"recover", "-n", c.Name, "--leader-elect=false"},
			serving:                  {"serve", discovery},
			"argument --kubeconfig=": {"autoscaler", "--cloud-provider=clusterapi", discovery},
		} {
			p := l.run(env, "scaletx", args...)
			l.await(p, func() bool { return strings.Contains(p.Log(), ready) })
		}
	})
}

// karpenterStaysWithItsCluster needs a cluster that has Karpenter's CRDs, and so is a part of a test that has made one.
func karpenterStaysWithItsCluster(t *testing.T, c *rig.Cluster) {
	l := newLaptop(t, c.Workload)
	p := l.run(nil, "scaletx-karpenter", "--cluster-api-kubeconfig="+c.Management.Kubeconfig, "--cluster-api-namespace="+c.Name,
		"--disable-leader-election=true", "--metrics-port=0", "--health-probe-port=0")
	l.await(p, func() bool { return strings.Contains(p.Log(), "Starting workers") })
	t.Run("context", func(t *testing.T) {
		l.t = t
		// Only Karpenter's core watches these.
		l.usesProd(p, "nodepools")
	})
	t.Run("ports", func(t *testing.T) { listensOn(t, p) })
}
