package nodetemplate

const RecordVersion = recordVersion

var ParseRecord = parseRecord

func (g *Group) Fingerprint() string { return g.fingerprint }

func (g *Group) StrictFingerprint() string { return g.strictFingerprint }
