// Package environment reads the variables that every scaletx program shares.
package environment

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/scaletx/scaletx/clusterapi/machineapi"
	"github.com/scaletx/scaletx/clusterapi/nodegroup"
)

// Config returns an engine's config with what the environment sets.
func Config() (nodegroup.Config, error) {
	config := nodegroup.Config{API: machineapi.Choice{Group: get("CAPI_GROUP"), Version: get("CAPI_VERSION")}}
	for _, w := range config.Waits.Waits() {
		variable := "SCALETX_" + strings.ToUpper(strings.ReplaceAll(w.Name, "-", "_"))
		text := get(variable)
		if text == "" {
			continue
		}
		d, err := time.ParseDuration(strings.ToLower(text))
		if err != nil || d < time.Second {
			return config, fmt.Errorf(`%s is %q: write a duration of 1s or more with its unit, such as "90s"`, variable, text)
		}
		*w.Value = d
	}
	return config, nil
}

func get(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }
