package release_test

import (
	"fmt"
	"go/types"
	"iter"
	"strings"
)

// spell writes a type as Go does, but with no alias and none of the names that callers cannot depend on.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return a.spellNamed(t)
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.spell(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", a.spell(t.Key()), a.spell(t.Elem()))
	case *types.Chan:
		arrows := map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}
		return arrows[t.Dir()] + a.spell(t.Elem())
	case *types.Signature:
		return a.spellSignature(t)
	case *types.Struct:
		return "struct{" + join(t.Fields(), func(field *types.Var) string { return a.spellMember(field) }) + "}"
	case *types.Interface:
		methods := "interface{" + join(t.Methods(), func(method *types.Func) string { return a.spellMember(method) }) + "}"
		if !t.IsMethodSet() {
			return "a listed " + methods // The list may grow, so each of its types is a promise of its own.
		}
		return methods
	}
	return t.String()
}

func (a *api) spellMember(member types.Object) string {
	return member.Name() + " " + a.spell(member.Type())
}

func (a *api) spellNamed(named *types.Named) string {
	name := named.Obj().Name()
	switch {
	case ownType(named):
		name = a.nameOf(named, "unexported "+name)
	case named.Obj().Pkg() != nil:
		name = qualified(named.Obj())
	}
	if named.TypeArgs().Len() > 0 {
		name += "[" + join(named.TypeArgs().Types(), a.spell) + "]"
	}
	return name
}

func (a *api) spellSignature(signature *types.Signature) string {
	typeOf := func(v *types.Var) string { return a.spell(v.Type()) }
	parameters := join(signature.Params().Variables(), typeOf)
	if signature.Variadic() {
		parameters += "..."
	}
	text := "func" + a.spellTypeParams(signature.TypeParams()) + "(" + parameters + ")"
	if signature.Results().Len() > 0 {
		text += " (" + join(signature.Results().Variables(), typeOf) + ")"
	}
	return text
}

func (a *api) spellTypeParams(parameters *types.TypeParamList) string {
	if parameters.Len() == 0 {
		return ""
	}
	return "[" + join(parameters.TypeParams(), func(p *types.TypeParam) string { return a.spell(p) + " " + a.spell(p.Constraint()) }) + "]"
}

func join[T any](items iter.Seq[T], spell func(T) string) string {
	var spelled []string
	for item := range items {
		spelled = append(spelled, spell(item))
	}
	return strings.Join(spelled, ", ")
}
