package example

import android.app.Activity
import android.os.Bundle
import android.view.Gravity
import android.widget.TextView
import kotlin.concurrent.thread

/** Shows what each runtime makes of one text. */
class MainActivity : Activity() {
    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        val view = TextView(this).apply { gravity = Gravity.CENTER }
        setContentView(view)
        // Loading and running block, so they stay off the main thread.
        thread {
            val text = "A charming and often affecting journey"
            val ours = runCatching { classifyWithTextlite(this, text) }.getOrElse { it.toString() }
            val theirs = runCatching { classifyWithMediaPipe(this, text) }.getOrElse { it.toString() }
            runOnUiThread { view.text = "$text\n\ntextlite: $ours\nMediaPipe: $theirs" }
        }
    }
}
