package ec2

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// serve answers a call of EC2's query protocol, which is a form with an Action.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	if err := r.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	action := r.PostForm.Get("Action")
	body, refusal := s.call(action, r.PostForm)
	reply := fmt.Sprintf("<%sResponse>%s</%[1]sResponse>", action, body)
	w.Header().Set("Content-Type", "text/xml")
	if refusal != nil {
		// Each request has an ID of its own, so the provider never stores the same error twice.
		reply = fmt.Sprintf(errorXML, refusal.Code, refusal.Message, rand.Text())
		w.WriteHeader(refusal.Status)
	}
	_, _ = io.WriteString(w, reply) //nolint:gosec // No browser reads it, and the provider reports a reply that it does not get.
}

func (s *Server) call(action string, form url.Values) (string, *Refusal) {
	switch action {
	case "RunInstances":
		return s.run(form)
	case "DescribeInstances":
		return s.describe(form)
	case "TerminateInstances":
		id := form.Get("InstanceId.1")
		s.Terminate(id)
		return fmt.Sprintf(terminatingXML, id), nil
	}
	if reply, found := fixedReplies[action]; found {
		return reply, nil
	}
	return "", &Refusal{http.StatusBadRequest, "InvalidAction", "The fake does not have this action."}
}

func (s *Server) run(form url.Values) (string, *Refusal) {
	const tags = "TagSpecification.1.Tag."
	i := &Instance{Name: lookUp(form, tags, ".Key", "Name", ".Value"), Group: lookUp(form, tags, ".Key", GroupTag, ".Value")}
	i.launch = s.nextLaunch(i.Group)
	time.Sleep(i.launch.Takes) //nolint:forbidigo // The call is meant to be slow.
	if i.launch.Refusal != nil {
		return "", i.launch.Refusal
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.instances = append(s.instances, i)
	i.number = len(s.instances)
	i.ID, i.Launched, i.Terminated = fmt.Sprintf("i-%017x", i.number), time.Now(), i.launch.Dies
	time.AfterFunc(i.launch.BootsIn, func() { s.boot(i) })
	return i.xml("pending"), nil
}

// describe finds an instance by its ID, or else by its Name tag.
func (s *Server) describe(form url.Values) (string, *Refusal) {
	id, name := form.Get("InstanceId.1"), lookUp(form, "Filter.", ".Name", "tag:Name", ".Value.1")
	s.mu.Lock()
	defer s.mu.Unlock()
	var found strings.Builder
	for _, i := range s.instances {
		if i.ID != id && i.Name != name {
			continue
		}
		if i.ID == id && i.FirstLook.IsZero() {
			i.FirstLook = time.Now()
		}
		if time.Since(i.Launched) < i.launch.HiddenFor {
			i.Denials++
			continue
		}
		found.WriteString("<item>" + i.xml(i.state()) + "</item>")
	}
	if id != "" && found.Len() == 0 {
		return "", &Refusal{http.StatusBadRequest, "InvalidInstanceID.NotFound", "The instance ID '" + id + "' does not exist"}
	}
	return "<reservationSet>" + found.String() + "</reservationSet>", nil
}

// lookUp searches a numbered list. In Filter.2.Name=tag:Name&Filter.2.Value.1=a, the key tag:Name has the value a.
func lookUp(form url.Values, list, keyField, key, valueField string) string {
	for n := 1; form.Has(fmt.Sprint(list, n, keyField)); n++ {
		if form.Get(fmt.Sprint(list, n, keyField)) == key {
			return form.Get(fmt.Sprint(list, n, valueField))
		}
	}
	return ""
}
