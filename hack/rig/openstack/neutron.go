package openstack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/util/uuid"
)

type port struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	NetworkID string `json:"network_id"`

	// madeFor is the ID of the server for which Nova made this port, and with which Nova deletes it.
	// It is empty if the provider made the port, and so must delete it too.
	madeFor string
}

func (c *Cloud) routeNeutron() {
	const ports = neutron + "/v2.0/ports"
	c.route("POST "+ports, c.createPort)
	c.route("GET "+ports, c.listPorts)
	c.route("DELETE "+ports+"/{id}", c.deletePort)
}

func (c *Cloud) createPort(r *http.Request) (int, object) {
	var request struct {
		Port port `json:"port"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return http.StatusBadRequest, neutronError("BadRequest", err.Error())
	}
	request.Port.ID = string(uuid.NewUUID())
	c.ports = append(c.ports, request.Port)
	return http.StatusCreated, object{"port": request.Port}
}

func (c *Cloud) listPorts(r *http.Request) (int, object) {
	id, name := r.URL.Query().Get("id"), r.URL.Query().Get("name")
	found := []port{}
	for _, p := range c.ports {
		if (id == "" || id == p.ID) && (name == "" || name == p.Name) {
			found = append(found, p)
		}
	}
	return http.StatusOK, object{"ports": found}
}

func (c *Cloud) deletePort(r *http.Request) (int, object) {
	i := slices.IndexFunc(c.ports, func(p port) bool { return p.ID == r.PathValue("id") })
	if i < 0 {
		return http.StatusNotFound, neutronError("PortNotFound", fmt.Sprintf("Port %s could not be found.", r.PathValue("id")))
	}
	c.ports = slices.Delete(c.ports, i, i+1)
	return http.StatusNoContent, nil
}

func neutronError(kind, message string) object {
	return object{"NeutronError": object{"type": kind, "message": message}}
}
