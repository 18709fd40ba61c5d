package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is one call to the API server.
type Request struct {
	Time time.Time
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is empty for discovery and the like.
	Resource        schema.GroupVersionResource
	Subresource     string
	Namespace, Name string
	// Body is JSON, even if the client sent protobuf.
	Body []byte
	// Status is 0 until there is an answer.
	Status int
	// Injected is set if the answer came from a hook, not from the server.
	Injected bool
}

// Action is the verb and the resource, as in "create pods/binding".
func (r Request) Action() string { return r.Verb + " " + path.Join(r.Resource.Resource, r.Subresource) }

func (r Request) String() string {
	return fmt.Sprintf("%s %s: %d", r.Action(), path.Join(r.Namespace, r.Name), r.Status)
}

// IsWrite reports whether the request may change the cluster. Asking about one's own rights does not.
func (r Request) IsWrite() bool {
	return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" && r.Resource.Group != "authorization.k8s.io"
}

// IsRepair reports whether the request is a write other than to an Event or a Lease.
func (r Request) IsRepair() bool {
	return r.IsWrite() && r.Resource.Resource != "events" && r.Resource.Resource != "leases"
}

// Accepted reports whether the server answered with success.
func (r Request) Accepted() bool { return r.Status/100 == 2 && !r.Injected }

func parse(r *http.Request, body []byte) Request {
	request := Request{Time: time.Now(), Body: asJSON(r, body)}
	var rest []string
	switch parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/"); {
	case parts[0] == "api" && len(parts) > 2:
		request.Resource.Version, rest = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		request.Resource.Group, request.Resource.Version, rest = parts[1], parts[2], parts[3:]
	}
	if len(rest) > 2 && rest[0] == "namespaces" {
		request.Namespace, rest = rest[1], rest[2:]
	}
	rest = append(rest, "", "", "")
	request.Resource.Resource, request.Name, request.Subresource = rest[0], rest[1], rest[2]

	collection := request.Resource.Resource != "" && request.Name == ""
	switch {
	case r.URL.Query().Get("watch") == "true":
		request.Verb = "watch"
	case r.Method == http.MethodGet && collection:
		request.Verb = "list"
	case r.Method == http.MethodDelete && collection:
		request.Verb = "deletecollection"
	case r.Method == http.MethodPost:
		request.Verb = "create"
	case r.Method == http.MethodPut:
		request.Verb = "update"
	default:
		request.Verb = strings.ToLower(r.Method)
	}
	return request
}

func asJSON(r *http.Request, body []byte) []byte {
	if r.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		return body
	}
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return body
	}
	converted, _ := json.Marshal(object)
	return converted
}
