package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/txn"
)

// TestScripts runs the command line as a user would. The methods of stage are the scripts' own commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/script", rig.ClusterAPI)
	for _, platform := range []rig.Platform{rig.ClusterAPI, rig.Kubermatic, rig.OpenShift} {
		t.Run(string(platform), func(t *testing.T) {
			t.Parallel()
			runScripts(t, "testdata/script/platforms", platform)
		})
	}
}

func runScripts(t *testing.T, dir string, platform rig.Platform) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(*stage, []string){
		"cluster": (*stage).cluster, "group": (*stage).group, "cloud": (*stage).cloud, "patch": (*stage).patch, "apply": (*stage).apply,
		"rests": (*stage).rests, "went": (*stage).went, "reports": (*stage).reports, "until": (*stage).until, "dump": (*stage).dump, "user": (*stage).user,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			s := ts.Value(stageKey{}).(*stage)
			s.ts = ts
			command(s, args)
		}
	}
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: commands, RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		env.Values[stageKey{}] = &stage{t: env.T().(testing.TB), groups: map[string]*group{}}
		env.Setenv("PATH", env.WorkDir+":"+rig.Binary("")+":"+env.Getenv("PATH"))
		env.Setenv("PLATFORM", string(platform))
		env.Setenv("BIN", rig.Binary(""))
		return nil
	}})
}

type stageKey struct{}

type stage struct {
	t      testing.TB
	ts     *testscript.TestScript
	c      *rig.Cluster
	groups map[string]*group
}

// cluster PLATFORM makes a namespace, and sets $NS and $KUBECONFIG. "separate" puts the Nodes in the cluster of $WORKLOAD.
func (s *stage) cluster(args []string) {
	if args[0] == "separate" {
		s.c = newCluster(s.t, rig.Separate)
	} else {
		s.c = clusterOn(s.t, rig.Platform(args[0]))
	}
	s.ts.Setenv("NS", s.c.Name)
	s.ts.Setenv("KUBECONFIG", kubeconfigOf(s.t, s.c))
	s.ts.Setenv("WORKLOAD", s.c.Workload.Kubeconfig)
}

// kubeconfigOf returns one whose context has the cluster's namespace.
func kubeconfigOf(t testing.TB, c *rig.Cluster) string {
	config, err := clientcmd.LoadFromFile(c.Management.Kubeconfig)
	check(t, err)
	config.Contexts[config.CurrentContext].Namespace = c.Name
	path := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

func (s *stage) number(text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	s.ts.Check(err)
	return int32(n)
}

// group NAME REPLICAS MIN MAX [karpenter] [undescribed] [no-machines] [ANNOTATION=VALUE...] sets $FIRST to its first Machine.
func (s *stage) group(args []string) {
	spec := rig.GroupSpec{
		Name: args[0], Replicas: s.number(args[1]), Min: s.number(args[2]), Max: s.number(args[3]), Annotations: map[string]string{},
		Karpenter: slices.Contains(args, "karpenter"), Undescribed: slices.Contains(args, "undescribed"), NoMachines: slices.Contains(args, "no-machines"),
	}
	for _, arg := range args {
		if key, value, found := strings.Cut(arg, "="); found {
			spec.Annotations[key] = value
		}
	}
	g := newGroup(s.t, s.c, spec)
	s.groups[spec.Name] = g
	s.ts.Setenv("FIRST", strings.Join(g.first[:min(1, len(g.first))], ""))
}

// cloud GROUP ok|no-hosts|quota N. The quota's error tries to colour a terminal and to forge a line.
func (s *stage) cloud(args []string) {
	cloud := rig.Cloud{NoHosts: args[1] == "no-hosts"}
	if args[1] == "quota" {
		cloud.Quota, cloud.Remark = ptr.To(int(s.number(args[2]))), " \x1b[31m\u009b\nforged"
	}
	s.groups[args[0]].SetCloud(cloud)
}

// patch GROUP JSON
func (s *stage) patch(args []string) { s.ts.Check(s.groups[args[0]].Patch(s.t.Context(), args[1])) }

// apply GROUP MANAGER REPLICAS
func (s *stage) apply(args []string) { s.groups[args[0]].apply(args[1], int(s.number(args[2]))) }

// rests GROUP REPLICAS [MACHINE...] waits for no transaction and no mark, with those Machines among the rest.
func (s *stage) rests(args []string) {
	joined := s.groups[args[0]].rests(int(s.number(args[1]))).Joined()
	s.ts.Check(says(strings.Join(joined, " "), args[2:]...))
}

// went GROUP REPLICAS... checks every value that they have had.
func (s *stage) went(args []string) {
	var values []int32
	for _, arg := range args[1:] {
		values = append(values, s.number(arg))
	}
	s.groups[args[0]].went(values...)
}

// reports GROUP REASON [TEXT...] waits for an Event.
func (s *stage) reports(args []string) { s.groups[args[0]].reports(txn.Reason(args[1]), args[2:]...) }

// until PATTERN PROGRAM [ARG...] runs a program until its output matches.
func (s *stage) until(args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	eventually(s.t, func(ctx context.Context) error {
		cmd := exec.CommandContext(ctx, "env", args[1:]...)
		cmd.Dir, cmd.Env = s.ts.MkAbs("."), []string{"PATH=" + s.ts.Getenv("PATH"), "KUBECONFIG=" + s.ts.Getenv("KUBECONFIG")}
		if out, _ := cmd.CombinedOutput(); !pattern.Match(out) {
			return says(string(out), "a match for "+args[0])
		}
		return nil
	})
}

// dump FILE writes the keys of every label and annotation on the groups, their MachineSets and the Machines that stay.
func (s *stage) dump(args []string) {
	var keys []string
	for _, kind := range []string{"MachineDeployment", "MachineSet", "Machine"} {
		if kind == "MachineDeployment" && s.c.Platform == rig.OpenShift {
			continue
		}
		list := s.c.List(kind)
		s.ts.Check(s.c.Management.Client.List(s.t.Context(), list, client.InNamespace(s.c.Name)))
		for _, o := range list.Items {
			for _, set := range []map[string]string{o.GetLabels(), o.GetAnnotations()} {
				for key := range set {
					if o.GetDeletionTimestamp() == nil {
						keys = append(keys, kind+" "+key)
					}
				}
			}
		}
	}
	s.ts.Check(os.WriteFile(s.ts.MkAbs(args[0]), []byte(strings.Join(keys, "\n")), 0o600))
}

// user sets $USER to one who has the rights of cluster-autoscaler's own chart on Machines, and none on Nodes.
func (s *stage) user([]string) { s.ts.Setenv("USER", leastRights(s.t, s.c)) }
