// The Android library: the Java of ../java, and the native half from the checkout's own CMake build.
plugins {
    id("com.android.library") version "8.9.2"
    id("org.jetbrains.kotlin.android") version "2.1.21" apply false // for the example
    `maven-publish`
}

val cmakeLists = file("../../CMakeLists.txt")
group = "org.textlite"
version = cmakeLists.readText().substringAfter("project(textlite VERSION ").substringBefore(" ")

android {
    namespace = "org.textlite"
    compileSdk = 35
    ndkVersion = "28.2.13676358"

    defaultConfig {
        minSdk = 24
        consumerProguardFiles("consumer-rules.pro")
        testInstrumentationRunner = "androidx.test.runner.AndroidJUnitRunner"
        ndk { abiFilters += listOf("arm64-v8a", "armeabi-v7a", "x86_64") }
        externalNativeBuild {
            cmake {
                // CMake aligns it for 16 KB pages. It is optimized in an app's debug builds too.
                targets += "textlite_jni"
                arguments +=
                    listOf(
                        "-DCMAKE_BUILD_TYPE=Release",
                        "-DCMAKE_UNITY_BUILD=ON",
                        "-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=NEVER",
                        "-DTEXTLITE_JAVA=ON",
                        "-DTEXTLITE_TOOLS=OFF",
                    )
            }
        }
    }
    externalNativeBuild {
        cmake {
            path = cmakeLists
            version = "3.22.1"
        }
    }
    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_11
        targetCompatibility = JavaVersion.VERSION_11
    }
    sourceSets {
        getByName("main").java.srcDir("../java/src/main/java")
        getByName("androidTest").java.srcDir("../../tests/bindings/android/device")
        getByName("androidTest").assets.srcDir("../../tests/compatibility/files")
    }
    publishing { singleVariant("release") { withSourcesJar() } }
}

dependencies {
    compileOnly("org.jspecify:jspecify:1.0.0")
    androidTestImplementation("androidx.test:runner:1.6.2")
    androidTestImplementation("junit:junit:4.13.2")
}

publishing {
    publications {
        register<MavenPublication>("release") {
            artifactId = "textlite-android"
            afterEvaluate { from(components["release"]) }
        }
    }
}
