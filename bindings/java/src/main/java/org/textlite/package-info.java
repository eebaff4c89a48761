/** Runs textlite's models; start at {@link org.textlite.Model}. Nothing is null unless it is so marked. */
@NullMarked
package org.textlite;

import org.jspecify.annotations.NullMarked;
