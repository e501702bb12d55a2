// Package deploy embeds the manifests that the programs print.
package deploy

import _ "embed"

// NodeClassCRD is the CustomResourceDefinition of ClusterAPINodeClass, as YAML.
//
//go:embed crds/clusterapinodeclass.yaml
var NodeClassCRD string
