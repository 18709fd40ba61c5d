package release_test

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
)

// api describes exported declarations. It knows a type by the name that users write, not by where it is declared:
// apidiff does the latter, and so takes a type that has moved behind an alias for another type.
type api struct {
	// stated is what a record holds. implied follows from it, and keeps the weaker promises of an earlier release.
	stated, implied promises
	names           map[*types.TypeName]string
	// declared lists the module's types that the API reaches, with or without an exported name.
	declared []*types.Named
}

func (a *api) all() promises { return a.stated.Union(a.implied) }

func (a *api) state(format string, args ...any) { a.stated.Insert(fmt.Sprintf(format, args...)) }

// describeAPI spells each type as a release did, if it is given one.
func describeAPI(packages []*types.Package, released promises) *api {
	a := &api{stated: promises{}, implied: promises{}, names: map[*types.TypeName]string{}}
	var objects []types.Object
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
			}
		}
	}
	a.nameTypes(objects, func(name *types.TypeName) bool { return released.Has(qualified(name) + " is a type") })
	a.nameTypes(objects, func(name *types.TypeName) bool { return !name.IsAlias() })
	a.nameTypes(objects, func(*types.TypeName) bool { return true })
	for _, object := range objects {
		a.describeObject(object)
	}
	for i := 0; i < len(a.declared); i++ { // Describing one can add others.
		a.describeType(a.declared[i])
	}
	for _, named := range a.declared {
		a.describeImplementers(named)
	}
	return a
}

func qualified(object types.Object) string {
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func ownType(named *types.Named) bool {
	p := named.Obj().Pkg()
	return p != nil && strings.HasPrefix(p.Path(), module)
}

func (a *api) nameTypes(objects []types.Object, preferred func(*types.TypeName) bool) {
	for _, object := range objects {
		name, isType := object.(*types.TypeName)
		if !isType || !preferred(name) {
			continue
		}
		if named, isNamed := types.Unalias(name.Type()).(*types.Named); isNamed && ownType(named) {
			a.nameOf(named, qualified(name))
		}
	}
}

// nameOf returns the name of one of the module's types, and gives it one if it has none.
func (a *api) nameOf(named *types.Named, otherwise string) string {
	if a.names[named.Obj()] == "" {
		a.names[named.Obj()] = otherwise
		a.declared = append(a.declared, named.Origin())
	}
	return a.names[named.Obj()]
}

func (a *api) describeObject(object types.Object) {
	name, spelled := qualified(object), a.spell(object.Type())
	switch object := object.(type) {
	case *types.Const:
		a.state("%s const %s = %s", name, spelled, object.Val().ExactString())
	case *types.Func:
		a.state("%s %s", name, spelled)
		a.describeTypeLists(name, object.Signature().TypeParams())
	case *types.Var:
		a.state("%s var %s", name, spelled)
		a.implied.Insert(name + " " + spelled) // A function may become a variable.
	case *types.TypeName:
		if spelled != name {
			a.state("%s = %s", name, spelled)
		}
	}
}

func (a *api) describeType(named *types.Named) {
	name := a.names[named.Obj()]
	a.state("%s is a type", name)
	if named.TypeParams().Len() > 0 {
		a.state("%s takes %s", name, a.spellTypeParams(named.TypeParams()))
		a.describeTypeLists(name, named.TypeParams())
	}
	if _, isStruct := named.Underlying().(*types.Struct); isStruct {
		a.describeFields(name, named, named)
		if types.Comparable(named) {
			a.state("%s is comparable", name)
		}
	} else if !sealed(named) {
		a.state("%s is %s", name, a.spell(named.Underlying()))
	}
	a.describeMethods(name, named)
}

// describeTypeLists gives the types that a constraint such as interface{ *Pod | *Job } allows.
func (a *api) describeTypeLists(name string, parameters *types.TypeParamList) {
	for parameter := range parameters.TypeParams() {
		for embedded := range parameter.Underlying().(*types.Interface).EmbeddedTypes() {
			union, isUnion := embedded.(*types.Union)
			if !isUnion {
				continue
			}
			for term := range union.Terms() {
				a.state("%s takes %s as %s", name, a.spell(term.Type()), a.spell(parameter))
			}
		}
	}
}

// sealed reports whether a type is an interface that no other module can implement, which may therefore grow.
func sealed(named *types.Named) bool {
	if methods, isInterface := named.Underlying().(*types.Interface); isInterface {
		for method := range methods.Methods() {
			if !method.Exported() {
				return true
			}
		}
	}
	return false
}

// describeFields lists the fields of part that users can select on whole, in which part may be embedded.
func (a *api) describeFields(name string, whole, part types.Type) {
	if pointer, isPointer := types.Unalias(part).(*types.Pointer); isPointer {
		part = pointer.Elem()
	}
	fields, isStruct := part.Underlying().(*types.Struct)
	if !isStruct {
		return
	}
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if selected, _, _ := types.LookupFieldOrMethod(whole, true, field.Pkg(), field.Name()); selected != field {
			continue
		}
		if !field.Exported() {
			if field.Embedded() {
				a.describeFields(name, whole, field.Type())
			}
			continue
		}
		line := fmt.Sprintf("%s.%s field %s", name, field.Name(), a.spell(field.Type()))
		if field.Embedded() {
			line += ", embedded"
		}
		if jsonName, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); jsonName != "" {
			line += ", in JSON " + jsonName
		}
		a.stated.Insert(line)
	}
}

func (a *api) describeMethods(name string, named *types.Named) {
	for _, receiver := range []types.Type{named, types.NewPointer(named)} {
		for selection := range types.NewMethodSet(receiver).Methods() {
			method := selection.Obj()
			if !method.Exported() {
				continue
			}
			ofValue := fmt.Sprintf("%s.%s method %s", name, method.Name(), a.spell(method.Type()))
			ofPointer := ofValue + ", of a pointer"
			switch {
			case receiver == named:
				a.stated.Insert(ofValue)
			case a.stated.Has(ofValue):
				a.implied.Insert(ofPointer)
			default:
				a.stated.Insert(ofPointer)
			}
		}
	}
}

// describeImplementers covers sealed interfaces. For the others, the methods say it all.
func (a *api) describeImplementers(contract *types.Named) {
	if !sealed(contract) {
		return
	}
	methods := contract.Underlying().(*types.Interface)
	for _, named := range a.declared {
		if named == contract || named.TypeParams().Len() > 0 {
			continue
		}
		line := a.spell(named) + " implements " + a.spell(contract)
		switch {
		case types.Implements(named, methods):
			a.stated.Insert(line)
			a.implied.Insert(line + ", as a pointer")
		case types.Implements(types.NewPointer(named), methods):
			a.stated.Insert(line + ", as a pointer")
		}
	}
}
