package platform

import (
	"github.com/scaletx/scaletx/clusterapi/internal/groupconfig"
	"github.com/scaletx/scaletx/clusterapi/internal/nodetemplate"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/errorrules"
	"github.com/scaletx/scaletx/clusterapi/internal/platform/wire"
)

// These names have moved to other packages.
type (
	Classes    = errorrules.Classes
	Owner      = wire.Owner
	Options    = groupconfig.Options
	Settings   = groupconfig.Settings
	Devices    = nodetemplate.Devices
	NodeTraits = nodetemplate.NodeTraits
	Sample     = nodetemplate.Sample
	Template   = nodetemplate.Template
)

// These names have moved to other packages.
const (
	NoCapacity  = nodetemplate.NoCapacity
	ShapePrefix = nodetemplate.ShapePrefix
)

// These names have moved to other packages.
var (
	ParseClasses  = errorrules.ParseClasses
	EstimatePrice = nodetemplate.EstimatePrice
	TaintID       = nodetemplate.TaintID
	TraitsOf      = nodetemplate.TraitsOf
)
