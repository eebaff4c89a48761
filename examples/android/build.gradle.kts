// A module of the build in bindings/android.
plugins {
    id("com.android.application")
    id("org.jetbrains.kotlin.android")
}

android {
    namespace = "example"
    compileSdk = 35
    defaultConfig {
        applicationId = "org.textlite.example"
        minSdk = 24
        targetSdk = 35
    }
    // A compressed asset has no descriptor, and cannot be mapped.
    androidResources { noCompress += "tflite" }
    buildTypes { release { isMinifyEnabled = true } }
    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_17
        targetCompatibility = JavaVersion.VERSION_17
    }
}

kotlin { jvmToolchain(17) }

dependencies {
    implementation(project(":")) // in your app, "org.textlite:textlite-android:VERSION"
    implementation("com.google.mediapipe:tasks-text:0.10.29") // only for WithMediaPipe.kt
}
