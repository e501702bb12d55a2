package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/scaletx/scaletx/clusterapi/hack/rig"
	"github.com/scaletx/scaletx/clusterapi/machineapi"
)

// missingRights returns the lines in which "scaletx check" says to grant something to the user in the management cluster.
func missingRights(t *testing.T, c *rig.Cluster, user string, args ...string) []string {
	t.Helper()
	args = append([]string{"check", "--kubeconfig=" + c.Management.Kubeconfig, "--workload-kubeconfig=" + c.Workload.Kubeconfig, "-n", c.Name, "--as=" + user}, args...)
	out, _ := exec.CommandContext(t.Context(), rig.Binary("scaletx"), args...).CombinedOutput() // It exits with 1 on a problem.
	if !regexp.MustCompile(`warnings? in \d+ group`).Match(out) {
		t.Fatalf("the check has not finished:\n%s", out)
	}
	text := strings.NewReplacer(" in the namespace "+c.Name, "", c.Name+"/", "", ".cluster.x-k8s.io", "").Replace(string(out))
	return regexp.MustCompile(`(?m)^.*; grant .*$`).FindAllString(text, -1)
}

// besides returns the lines that are not among the known ones.
func besides(known, lines []string) (others []string) {
	for _, line := range lines {
		if !slices.Contains(known, line) {
			others = append(others, line)
		}
	}
	return others
}

func TestRancherRoleIsCheckedByName(t *testing.T) {
	t.Parallel()
	c := rancherCluster(t)
	user := c.Rancher.User
	g := rancherPool(t, c, rig.GroupSpec{Replicas: 1, Cloud: rig.Cloud{NoHosts: true}})
	rancherPool(t, c, rig.GroupSpec{Name: "empty"})
	lacks := missingRights(t, c, user)
	var summary []string
	for _, line := range lacks {
		summary = append(summary, regexp.MustCompile(`: .*; grant`).ReplaceAllString(line, ":"))
	}
	equal(t, "what Rancher's role lacks", summary, []string{
		"warning: update on machinesets",
		"problem: delete on machines",
		"warning: update on machinepools",
		"warning: list, watch on machinehealthchecks",
		"warning: list, watch on clusters",
		"warning: create, patch on events",
		"warning: list, watch on hollowmachines.infrastructure",
	})
	equal(t, "what more a group with no Machine lacks", besides(lacks, missingRights(t, c, user, "empty")), nil)

	c.Rancher.StallRole()
	c.Rancher.SetQuantity(g.ID.Name, 2)
	until(t, "a new Machine", func() bool { return len(g.history.Made()) == 1 })
	newGroup(t, c, rig.GroupSpec{Name: "late"})
	newGroup(t, c, rig.GroupSpec{Name: "set", Kind: machineapi.MachineSet})
	equal(t, "what more is missing before the role is refreshed", besides(lacks, missingRights(t, c, user)), []string{
		"problem: MachineDeployment late cannot be scaled, though others can; grant update on machinedeployments by name, or on all",
		"problem: MachineDeployment late cannot be scaled, though others can; grant update on machinedeployments/scale by name, or on all",
		"problem: A MachineSet that has no MachineDeployment is not scaled; grant update on machinesets",
		"warning: Machine " + g.history.Made()[0] + " cannot be removed yet, though others can; grant update on machines by name, or on all",
	})
	equal(t, "what more a group lacks that the role names", besides(lacks, missingRights(t, c, user, "empty")), nil)

	// These rights do for any other MachineDeployment.
	check(t, says(strings.Join(missingRights(t, c, leastRights(t, c)), "\n"), "problem: Rancher's machine pools cannot be scaled; grant update on machinedeployments/scale"))

	install(t, c, c.Management, "mode=recover")
	equal(t, "what the chart's account lacks", missingRights(t, c, "system:serviceaccount:"+c.Name+"-system:scaletx"), nil)
}
