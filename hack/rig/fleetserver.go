package rig

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Feed answers a proxy's lists and watches of groups, Machines and Nodes from memory, for a fleet that is
// too large to store. The function that it returns sends an event in which a Machine gets a provider ID.
func (p *Proxy) Feed(f Fleet) (change func(group, machine int, providerID string)) {
	events, version := make(chan string), 1
	for i, kind := range fleetKinds[2:] {
		each := f.MachinesEach
		if i < 2 {
			each = 1
		}
		items := make([]string, f.Groups*each)
		for j := range items {
			items[j] = f.render(kind.Kind, j/each, j%each, nil)
		}
		p.Inject(Fault{
			Match: func(r Request) bool {
				return r.Resource == strings.ToLower(kind.Kind)+"s" && slices.Contains([]string{"list", "watch"}, r.Verb)
			},
			Answer: func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch {
				case !r.URL.Query().Has("watch"):
					writePage(w, r, kind, items)
				case kind.Kind == "Machine":
					stream(w, r, events)
				default:
					stream(w, r, nil)
				}
			},
		})
	}
	return func(group, machine int, providerID string) {
		version++
		text := strings.Replace(f.render("Machine", group, machine, nil), `"resourceVersion":"1"`, fmt.Sprintf(`"resourceVersion":"%d"`, version), 1)
		events <- `{"type":"MODIFIED","object":` + strings.Replace(text, "kubemark://"+f.MachineName(group, machine), providerID, 1) + "}\n"
	}
}

// writePage pages as an API server does, which ignores the limit at the version 0.
func writePage(w io.Writer, r *http.Request, kind schema.GroupVersionKind, items []string) {
	query, next := r.URL.Query(), ""
	from, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	if items = items[from:]; query.Get("resourceVersion") != "0" && cmp.Or(limit, len(items)) < len(items) {
		items, next = items[:limit], strconv.Itoa(from+limit)
	}
	_, _ = fmt.Fprintf(w, `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"1","continue":%q},"items":[`, kind.GroupVersion(), kind.Kind, next)
	for batch := range slices.Chunk(items, 100) {
		_, _ = io.WriteString(w, strings.Join(batch, ","))
		if items = items[len(batch):]; len(items) > 0 {
			_, _ = io.WriteString(w, ",")
		}
	}
	_, _ = io.WriteString(w, "]}")
}

func stream(w http.ResponseWriter, r *http.Request, events <-chan string) {
	for http.NewResponseController(w).Flush() == nil {
		select {
		case event := <-events:
			_, _ = io.WriteString(w, event)
		case <-r.Context().Done():
			return
		}
	}
}
