package dev.witan.released;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Streams;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the users of a type can rely on, as lines of a {@link Baseline}.
 *
 * @param mayGrow the enums and sealed types that users do not expect to know in full
 */
record JavaApi(Set<Class<?>> mayGrow) {
  /** Of the type and of those nested in it, as far as users see them. */
  Stream<String> promises(Class<?> type) {
    if (!isVisible(type.getModifiers())) return Stream.empty();
    return Stream.concat(
        Streams.concat(shape(type).stream(), supertypes(type), members(type))
            .map(fact -> brief(type.getName() + ": " + fact)),
        Stream.of(type.getDeclaredClasses()).flatMap(this::promises));
  }

  private List<String> shape(Class<?> type) {
    var facts = new ArrayList<String>();
    // Whether users may extend it is a fact of its own, since they lose nothing when they newly
    // may.
    String ignored = "public|static|final|(non-)?sealed" + (type.isInterface() ? "|abstract" : "");
    facts.add("is " + type.toGenericString().replaceAll("\\b(" + ignored + ") ", ""));
    // A record pattern names every component, in order, whatever other constructors there are.
    if (type.isRecord())
      facts.add(
          "holds exactly "
              + list(Stream.of(type.getRecordComponents()).map(RecordComponent::getName)));
    if (type.isEnum() || type.isSealed()) {
      // A new case breaks every switch that has no default.
      if (!mayGrow.contains(type)) facts.add("is exactly one of " + list(cases(type).sorted()));
    } else if (!Modifier.isFinal(type.getModifiers())) {
      facts.add("can be extended by writing exactly " + list(abstractMethods(type)));
    }
    return facts;
  }

  private static Stream<String> cases(Class<?> type) {
    return type.isEnum()
        ? Stream.of(type.getEnumConstants()).map(constant -> ((Enum<?>) constant).name())
        : Stream.of(type.getPermittedSubclasses()).map(Class::getName);
  }

  private static Stream<String> abstractMethods(Class<?> type) {
    return Stream.concat(Stream.of(type.getMethods()), Stream.of(type.getDeclaredMethods()))
        .distinct()
        .filter(method -> Modifier.isAbstract(method.getModifiers()))
        .map(Method::getName)
        .sorted();
  }

  private static Stream<String> supertypes(Class<?> type) {
    return Stream.concat(
            Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
        .map(parent -> "extends " + parent.getTypeName())
        .filter(fact -> !fact.matches("extends java\\.lang\\.(Object|Record|Enum<.*)"));
  }

  private static Stream<String> members(Class<?> type) {
    return Streams.concat(
            offered(type.getDeclaredConstructors()).map(made -> made.toGenericString()),
            offered(type.getDeclaredMethods())
                .filter(method -> !method.getName().matches("equals|hashCode|toString"))
                .map(JavaApi::method),
            offered(type.getDeclaredFields()).map(JavaApi::field))
        .map(fact -> fact.replaceAll("\\b(public|abstract|default|synchronized) ", ""))
        .map(fact -> fact.replace(type.getName() + ".", ""));
  }

  private static String method(Method method) {
    boolean nullable = method.getAnnotatedReturnType().isAnnotationPresent(Nullable.class);
    return method.toGenericString() + (nullable ? ", or null" : "");
  }

  /** The compiler copies a constant into the classes that use it. */
  private static String field(Field field) {
    boolean constant =
        Modifier.isStatic(field.getModifiers())
            && (field.getType().isPrimitive() || field.getType() == String.class);
    try {
      return field.toGenericString() + (constant ? " = " + field.get(null) : "");
    } catch (IllegalAccessException e) {
      throw new AssertionError("Make the constant public or private: " + field, e);
    }
  }

  private static <M extends Member> Stream<M> offered(M[] members) {
    return Stream.of(members).filter(one -> isVisible(one.getModifiers()) && !one.isSynthetic());
  }

  private static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }

  private static String list(Stream<String> names) {
    return names.collect(joining(", ", "(", ")"));
  }

  private static String brief(String line) {
    return line.replaceAll("\\b(java\\.([a-z]+\\.)+|dev\\.witan\\.(api\\.)?|org\\.apache\\.)", "");
  }
}
