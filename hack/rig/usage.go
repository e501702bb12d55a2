package rig

import (
	"fmt"
	"os"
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
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		return u, err
	}
	// After the name come the state, ten more fields, and the user and system times in hundredths of a second.
	_, rest, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(rest)[11:13] {
		ticks, _ := strconv.Atoi(field)
		u.CPU += time.Duration(ticks) * 10 * time.Millisecond
	}
	return u, nil
}
