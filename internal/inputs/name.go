package inputs

import (
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// NameOf ends a message about an object that cannot be read, as in " (it is named shop/orders)". It is "" unless the
// object has a well-formed name, since no other text of a file is quoted.
func NameOf(fields map[string]any) string {
	object := unstructured.Unstructured{Object: fields}
	name, namespace := object.GetName(), object.GetNamespace()
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ""
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		namespace = ""
	}
	return " (it is named " + path.Join(namespace, name) + ")"
}
