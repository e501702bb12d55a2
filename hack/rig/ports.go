package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Ports returns, in order, the TCP ports on which the process listens, without its children's. It works on Linux.
func (p *Process) Ports() ([]string, error) {
	dir := fmt.Sprint("/proc/", p.cmd.Process.Pid)
	descriptors, err := os.ReadDir(filepath.Join(dir, "fd"))
	if err != nil {
		return nil, err
	}
	open := map[string]bool{}
	for _, fd := range descriptors {
		target, _ := os.Readlink(filepath.Join(dir, "fd", fd.Name())) // It may have been closed since.
		open[target] = true
	}
	ipv4, err := os.ReadFile(filepath.Join(dir, "net", "tcp"))
	if err != nil {
		return nil, err
	}
	ipv6, _ := os.ReadFile(filepath.Join(dir, "net", "tcp6")) // A kernel may lack IPv6.
	var ports []string
	for line := range strings.Lines(string(ipv4) + string(ipv6)) {
		const address, state, inode, listening = 1, 3, 9, "0A"
		if fields := strings.Fields(line); fields[state] == listening && open["socket:["+fields[inode]+"]"] {
			_, hex, _ := strings.Cut(fields[address], ":")
			port, err := strconv.ParseUint(hex, 16, 16)
			if err != nil {
				return nil, err
			}
			ports = append(ports, fmt.Sprint(port))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}
