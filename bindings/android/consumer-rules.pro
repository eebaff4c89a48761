# The native library is bound by these names. It looks up no class, method or field itself.
-keepclasseswithmembernames class org.textlite.Native {
    native <methods>;
}

# R8 would see that nothing sets this field, and drop the comparison that keeps a model alive during a call.
-keepclassmembers class org.textlite.Handle {
    static volatile java.lang.Object neverSet;
}

# Only compilers read these annotations, so an app need not have them.
-dontwarn org.jspecify.annotations.**
