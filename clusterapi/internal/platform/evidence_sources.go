package platform

// EvidenceSource is a place where scaletx looks for a Machine's errors.
type EvidenceSource struct {
	// Kind and Name are those of an object. With Events, the place is the Events about that object.
	Kind, Name string
	Events     bool
	// Missing is set if the object or the Events could not be read.
	Missing bool
}

// Sources lists where the evidence has been looked for. eventsListed says whether its Events could be read.
func (e Evidence) Sources(eventsListed bool) []EvidenceSource {
	m := e.Machine
	sources := []EvidenceSource{{Kind: string(machineKind), Name: m.Name}}
	if ref := m.Infrastructure; ref.Name != "" {
		sources = append(sources, EvidenceSource{Kind: ref.Kind.Kind, Name: ref.Name, Missing: e.Infra == nil})
	}
	if ref := m.SecondInfra(); ref.Name != "" {
		sources = append(sources, EvidenceSource{Kind: ref.Kind.Kind, Name: ref.Name, Missing: e.SecondInfra == nil})
	}
	if query, subject := m.EventQuery(); subject != "" {
		sources = append(sources, EvidenceSource{Kind: query.kind, Name: subject, Events: true, Missing: !eventsListed})
	}
	return sources
}
