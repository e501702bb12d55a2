// Package environment reads the variables that every scaletx program shares.
package environment

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/internal/engine"
	"github.com/scaletx/scaletx/clusterapi/internal/planner"
	"github.com/scaletx/scaletx/clusterapi/internal/platform"
)

// Config returns an engine's config with what the environment sets.
func Config() (engine.Config, error) {
	config := engine.Config{API: platform.Choice{Group: get("CAPI_GROUP"), Version: get("CAPI_VERSION")}}
	for _, w := range config.Waits.Waits() {
		variable := "SCALETX_" + strings.ToUpper(strings.ReplaceAll(w.Name, "-", "_"))
		text := get(variable)
		if text == "" {
			continue
		}
		d, err := time.ParseDuration(strings.ToLower(text))
		if err != nil || d < planner.MinWait {
			return config, fmt.Errorf(`%s is %q: write a duration of 1s or more with its unit, such as "90s"`, variable, text)
		}
		*w.Value = d
	}
	if arch := strings.ToLower(get("CAPI_SCALE_ZERO_DEFAULT_ARCH")); slices.Contains([]string{"amd64", "arm64", "ppc64le", "s390x"}, arch) {
		config.DefaultArch = arch
	} else if arch != "" {
		return config, fmt.Errorf("CAPI_SCALE_ZERO_DEFAULT_ARCH is %q: write amd64, arm64, ppc64le or s390x", arch)
	}
	var err error
	if text := get("SCALETX_RECOVERY"); text != "" {
		if config.Recovery, err = planner.ParseMode(text); err != nil {
			return config, fmt.Errorf("SCALETX_RECOVERY is %q: %w", text, err)
		}
	}
	if path := get("SCALETX_FAILURE_CLASSES"); path != "" {
		if config.Classes, err = readClasses(path); err != nil {
			return config, fmt.Errorf("SCALETX_FAILURE_CLASSES is %q: %w", path, err)
		}
	}
	return config, nil
}

func readClasses(path string) (platform.Classes, error) {
	text, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return platform.Classes{}, fmt.Errorf("%w; set it to the path of a file of rules", err)
	}
	return platform.ParseClasses(text)
}

func get(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }
