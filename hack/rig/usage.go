package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Usage is what a process has taken, without its children.
type Usage struct {
	// PeakMiB is the most that has been resident.
	PeakMiB float64
	CPU     time.Duration
}

// Usage works on Linux.
func (p *Process) Usage() (u Usage, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return u, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(peak, &u.PeakMiB); err != nil {
		return u, err
	}
	u.PeakMiB /= 1024
	_, u.CPU, err = cpuOf(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	return u, err
}

// CPUByProgram sums the processor time of the running processes by name. It works on Linux.
func CPUByProgram() map[string]time.Duration {
	totals := map[string]time.Duration{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		if name, cpu, err := cpuOf(path); err == nil {
			totals[name] += cpu
		}
	}
	return totals
}

func cpuOf(statPath string) (name string, cpu time.Duration, err error) {
	stat, err := os.ReadFile(statPath)
	if err != nil {
		return "", 0, err
	}
	_, rest, _ := strings.Cut(string(stat), " (")
	name, rest, _ = strings.Cut(rest, ") ")
	// After the name come the state, ten more fields, and the user and system times in hundredths of a second.
	for _, field := range strings.Fields(rest)[11:13] {
		ticks, _ := strconv.Atoi(field)
		cpu += time.Duration(ticks) * 10 * time.Millisecond
	}
	return name, cpu, nil
}
