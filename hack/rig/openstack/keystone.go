package openstack

import (
	"net/http"
	"time"
)

// IdentityPath is where Keystone is. A provider is given only this URL, and finds the other services in the token's catalog.
const IdentityPath = "/identity/v3"

func (c *Cloud) routeKeystone() {
	c.route("POST "+IdentityPath+"/auth/tokens", func(r *http.Request) (int, object) { return http.StatusCreated, token(r.Host) })
	c.route("GET "+IdentityPath+"/auth/tokens", func(r *http.Request) (int, object) { return http.StatusOK, token(r.Host) })
	c.fixed("GET "+IdentityPath+"/regions/"+Region, object{"region": object{"id": Region}})
}

func token(host string) object {
	service := func(kind, path string) object {
		return object{"type": kind, "endpoints": []object{{"interface": "public", "region": Region, "region_id": Region, "url": "http://" + host + path}}}
	}
	return object{"token": object{
		"expires_at": time.Now().Add(24 * time.Hour).UTC().Format(time.RFC3339),
		"project":    object{"id": "project", "name": "project"},
		"catalog":    []object{service("identity", IdentityPath), service("compute", nova), service("network", neutron), service("image", glance)},
	}}
}
