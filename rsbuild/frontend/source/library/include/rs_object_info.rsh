/* Scripts may include this by name. rsbuild declares what they use of RenderScript's library without it. */
